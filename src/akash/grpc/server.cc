#include "akash/grpc/server.h"

#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <pthread.h>

#include <array>
#include <atomic>

#include "akash/grpc/messages.h"
#include "akash/grpc/stream_broadcaster.h"
#include "akash/inventory.grpc.pb.h"
#include "akash/provider.grpc.pb.h"
#include "base/log.h"
#include "base/text.h"
#include "health/health.pb.h"
#include "net/listener.h"

namespace gpumuster::akash {
namespace {

using grpc::ByteBuffer;
using grpc::CallbackServerContext;

constexpr Duration kShortestGap = 50ms;
constexpr Duration kLongestGap = 1s;
constexpr Duration kMaxInventoryLag = 5s;
constexpr std::size_t kMaxGrpcConnections = 64;
constexpr int kMaxCallsOnAConnection = 64;
constexpr std::size_t kClientsLimit = 4 << 20;

grpc::Status unavailableStatus(const Error& error) { return {grpc::StatusCode::UNAVAILABLE, error.message}; }

// Fails if what was read at that time is too old to send.
Result<> checkLag(Instant asOf) {
  if (systemClock().now() - asOf <= kMaxInventoryLag) return {};
  return unavailable("the inventory is more than {} behind; check the server's CPU limit and its log",
                     formatDuration(kMaxInventoryLag));
}

struct EncodedInventory {
  Shared<std::string> cluster;
  WallTime now;
};

enum Topic : std::uint8_t { kClusters, kStatuses };

EncodedMessage messageOn(Topic topic, const EncodedInventory& inventory) {
  return {topic == kStatuses ? statusBefore(inventory.cluster->size(), inventory.now) : "", inventory.cluster};
}

// What the two services have in common: one answer, and a stream of them.
struct InventoryFeed {
  const std::function<Result<>()> readiness;
  const InventorySource source;
  Wakeup& changed;
  ClusterEncoder encoder;
  StreamBroadcaster broadcaster;
  log::Problems problems;
  /// When the last round of publishing began that has also ended.
  std::atomic<Instant> publishedAsOf = systemClock().now();

  // Fails also if it went out of date while it was made.
  Result<EncodedInventory> inventory() {
    const Instant started = systemClock().now();
    const InventoryInputs inputs = TRY(source());
    EncodedInventory made{encoder.encode(inputs.fleet, inputs.settings), inputs.now};
    noteSize(made.cluster->size(), inputs.fleet->nodes.size());
    TRY(readiness());
    TRY(checkLag(started));
    return made;
  }

  void noteSize(std::size_t bytes, std::size_t nodes) {
    if (bytes < kClientsLimit * 4 / 5) return problems.clear("size");
    constexpr std::size_t kRounding = 100;
    problems.raise("size",
                   fmt::format("the inventory {} the 4 MiB that a gRPC client takes by default, which is enough for "
                               "about {} nodes like these; Akash's provider then gets none. Leave out the nodes that "
                               "are not for lease with 'exclude.nodes' in --akash-config",
                               bytes > kClientsLimit ? "is larger than" : "is nearing",
                               nodes * kClientsLimit / bytes / kRounding * kRounding));
  }

  grpc::ServerUnaryReactor* answer(Topic topic, CallbackServerContext& context, ByteBuffer& reply) {
    // What holds up the streams would hold up this call too, and one of gRPC's threads with it.
    const auto keepingUp = checkLag(publishedAsOf);
    const auto current = keepingUp ? inventory() : keepingUp.error();
    if (current) return broadcaster.reply(context, messageOn(topic, *current), reply);
    auto* reactor = context.DefaultReactor();
    reactor->Finish(unavailableStatus(current.error()));
    return reactor;
  }

  grpc::ServerWriteReactor<ByteBuffer>* subscribe(Topic topic, CallbackServerContext& context) {
    auto* stream = broadcaster.subscribe(context, topic);
    changed.notify();
    return stream;
  }
};

using ClusterRpc = ::akash::inventory::v1::ClusterRPC;
using ProviderRpc = ::akash::provider::v1::ProviderRPC;

struct ClusterService final : ClusterRpc::WithRawCallbackMethod_QueryCluster<
                                  ClusterRpc::WithRawCallbackMethod_StreamCluster<ClusterRpc::Service>> {
  explicit ClusterService(InventoryFeed& shared) : feed(shared) {}

  grpc::ServerUnaryReactor* QueryCluster(CallbackServerContext* context, const ByteBuffer*,
                                         ByteBuffer* reply) override {
    return feed.answer(kClusters, *context, *reply);
  }
  grpc::ServerWriteReactor<ByteBuffer>* StreamCluster(CallbackServerContext* context, const ByteBuffer*) override {
    return feed.subscribe(kClusters, *context);
  }

  InventoryFeed& feed;
};

struct ProviderService final : ProviderRpc::WithRawCallbackMethod_GetStatus<
                                   ProviderRpc::WithRawCallbackMethod_StreamStatus<ProviderRpc::Service>> {
  explicit ProviderService(InventoryFeed& shared) : feed(shared) {}

  grpc::ServerUnaryReactor* GetStatus(CallbackServerContext* context, const ByteBuffer*, ByteBuffer* reply) override {
    return feed.answer(kStatuses, *context, *reply);
  }
  grpc::ServerWriteReactor<ByteBuffer>* StreamStatus(CallbackServerContext* context, const ByteBuffer*) override {
    return feed.subscribe(kStatuses, *context);
  }

  InventoryFeed& feed;
};

class GrpcServer final : public AkashServer {
 public:
  GrpcServer(std::function<Result<>()> readiness, InventorySource source, Duration resend, Wakeup& changed)
      : resend_(resend), feed_{std::move(readiness), std::move(source), changed} {}

  ~GrpcServer() override {
    listener_.reset();
    publisher_.reset();
    if (!server_) return;
    feed_.broadcaster.endStreams(unavailableStatus(unavailable("the server is shutting down")));
    server_->Shutdown(std::chrono::system_clock::now() + 500ms);
  }

  Result<> listen(const net::Address& address) {
    // gRPC's own lines would repeat, less clearly, what is reported here.
    if (environment("GRPC_VERBOSITY").empty()) gpr_set_log_function([](gpr_log_func_args*) {});
    grpc::EnableDefaultHealthCheckService(true);
    // Links in the descriptor that reflection needs to explain that service.
    grpc::health::v1::HealthCheckRequest::descriptor();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();

    grpc::ServerBuilder builder;
    // gRPC's own listener has no limit on connections.
    entrance_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, grpc::InsecureServerCredentials());
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsOnAConnection);
    builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10'000);
    // It drops connections when their buffers and calls take this much.
    builder.SetResourceQuota(grpc::ResourceQuota("clients").Resize(32 << 20));
    builder.SetMaxReceiveMessageSize(64 << 10);
    builder.RegisterService(&cluster_).RegisterService(&provider_);
    server_ = builder.BuildAndStart();
    if (!server_) return unavailable("the gRPC server did not start; set GRPC_VERBOSITY=debug to see why");
    setServing(false);

    auto listener = net::Listener::start(address, kMaxGrpcConnections, [this](int descriptor) {
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
      connection.fd = descriptor;
      entrance_->HandleNewConnection(&connection);
    });
    if (!listener)
      return invalid("cannot listen on {}: {}; choose another --grpc-address", address.text(),
                     listener.error().message);
    listener_ = std::move(*listener);
    publisher_.emplace().start([this](const std::stop_token& stop) { return publish(stop); }, &feed_.changed);
    publisher_->start([this](const std::stop_token&) { return watchLag(); });
    return {};
  }

  [[nodiscard]] net::Address address() const override { return listener_->address(); }

 private:
  void setServing(bool serving) {
    const std::scoped_lock lock(servingMutex_);
    if (std::exchange(serving_, serving) == serving) return;
    for (const char* service : {"", "akash.inventory.v1.ClusterRPC", "akash.provider.v1.ProviderRPC"}) {
      server_->GetHealthCheckService()->SetServingStatus(service, serving);
    }
  }

  void withhold(const Error& reason) {
    setServing(false);
    feed_.broadcaster.endStreams(unavailableStatus(reason));
  }

  // Makes new letters if the inventory differs from the last one sent, or that is due again.
  void send(const EncodedInventory& inventory, Instant now) {
    const bool isNew = !messages_.front() || messages_.front()->bulk != inventory.cluster || now >= resendAt_;
    if (isNew) resendAt_ = now + resend_;
    for (const Topic topic : {kClusters, kStatuses}) {
      if (isNew) messages_.at(topic) = std::make_shared<const EncodedMessage>(messageOn(topic, inventory));
      feed_.broadcaster.send(topic, messages_.at(topic));
    }
  }

  Result<> publishAsOf(Instant started) {
    TRY(feed_.readiness());
    if (!feed_.broadcaster.hasStreams()) {
      messages_ = {};
      return checkLag(started);
    }
    const EncodedInventory inventory = TRY(feed_.inventory());
    TRY(checkLag(started));
    send(inventory, started);
    return {};
  }

  Duration publish(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "inventory");
    if (systemClock().now() < restUntil_) sleepFor(restUntil_ - systemClock().now(), stop);
    const Instant started = systemClock().now();
    const auto published = publishAsOf(started);
    feed_.publishedAsOf = started;
    published ? setServing(true) : withhold(published.error());
    if (!published) messages_ = {};
    // Changes that arrive meanwhile share one message, and building them takes a fifth of a core unless that would
    // leave it behind.
    const Instant now = systemClock().now();
    restUntil_ = now + std::clamp<Duration>((now - started) * 4, kShortestGap, kLongestGap);
    // Silence announces itself to nobody, so look every second.
    return messages_.front() ? std::min<Duration>(resendAt_ - now, kLongestGap) : kLongestGap;
  }

  // It has a thread of its own, and takes no lock that making an inventory holds.
  Duration watchLag() {
    const Instant asOf = feed_.publishedAsOf;
    const auto keepingUp = checkLag(asOf);
    if (keepingUp) {
      lag_.clear("inventory", "the inventory has caught up");
      return asOf + kMaxInventoryLag - systemClock().now() + kShortestGap;
    }
    lag_.raise("inventory", fmt::format("withholding the inventory, which is more than {} behind",
                                        formatDuration(kMaxInventoryLag)));
    withhold(keepingUp.error());
    return kLongestGap;
  }

  const Duration resend_;
  InventoryFeed feed_;
  ClusterService cluster_{feed_};
  ProviderService provider_{feed_};
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> entrance_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<net::Listener> listener_;
  std::mutex servingMutex_;
  std::optional<bool> serving_;
  /// By topic; null while no stream is open.
  std::array<Shared<EncodedMessage>, 2> messages_;
  Instant restUntil_;
  Instant resendAt_;
  log::Problems lag_;
  std::optional<Loops> publisher_;
};

}  // namespace

Result<std::unique_ptr<AkashServer>> AkashServer::start(const net::Address& address,
                                                        std::function<Result<>()> readiness, InventorySource source,
                                                        Duration resend, Wakeup& changed) {
  auto server = std::make_unique<GrpcServer>(std::move(readiness), std::move(source), resend, changed);
  TRY(server->listen(address));
  return std::unique_ptr<AkashServer>(std::move(server));
}

}  // namespace gpumuster::akash
