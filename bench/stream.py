"""Prints the size of each message of Akash's stream at the address given, with a client's default limit of 4 MiB."""

import sys

import grpc

with grpc.insecure_channel(sys.argv[1], [("grpc.enable_http_proxy", 0)]) as channel:
    for message in channel.unary_stream("/akash.inventory.v1.ClusterRPC/StreamCluster")(b""):
        print(len(message), flush=True)
