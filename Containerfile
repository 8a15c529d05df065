# The files that scripts/build-image packs, for those who would rather build with Podman or Docker.
FROM docker.io/library/debian:12 AS build
WORKDIR /src
COPY scripts/lib/packages.sh scripts/lib/
RUN bash -c 'source scripts/lib/packages.sh && install_packages "${build_packages[@]}" npm python3'
COPY . .
RUN scripts/run --version \
 && python3 packaging/image.py build /files.tar --files-only \
 && mkdir /files && tar --extract --file /files.tar --directory /files

FROM scratch
COPY --from=build /files/ /
LABEL org.opencontainers.image.title=gpumuster org.opencontainers.image.licenses=Apache-2.0
ENV PATH=/usr/bin
USER 65532:65532
ENTRYPOINT ["/usr/bin/gpumuster"]
