#include "serve/akash_server.h"

#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>

#include <array>

#include "akash/inventory.grpc.pb.h"
#include "akash/provider.grpc.pb.h"
#include "base/text.h"
#include "health/health.pb.h"
#include "net/listener.h"
#include "serve/akash_messages.h"
#include "serve/outbox.h"

namespace gpumuster::serve {
namespace {

using grpc::ByteBuffer;
using grpc::CallbackServerContext;

constexpr Duration kShortestGap = 50ms;
constexpr std::size_t kMaxGrpcConnections = 64;
constexpr int kMaxCallsOnAConnection = 64;

grpc::Status unavailableStatus(const Error& error) { return {grpc::StatusCode::UNAVAILABLE, error.message}; }

enum Topic : std::uint8_t { kClusters, kStatuses };

Letter letterOn(Topic topic, const Shared<std::string>& cluster, WallTime now) {
  return {topic == kStatuses ? statusBefore(cluster->size(), now) : "", cluster};
}

// What the two services have in common: one answer, and a stream of them.
struct Desk {
  const PictureSource source;
  Wakeup& changed;
  ClusterEncoder encoder;
  Outbox outbox;

  grpc::ServerUnaryReactor* answer(Topic topic, CallbackServerContext& context, ByteBuffer& reply) {
    const auto picture = source();
    if (picture)
      return outbox.reply(context, letterOn(topic, encoder.encode(picture->fleet, picture->settings), picture->now),
                          reply);
    auto* reactor = context.DefaultReactor();
    reactor->Finish(unavailableStatus(picture.error()));
    return reactor;
  }

  grpc::ServerWriteReactor<ByteBuffer>* subscribe(Topic topic, CallbackServerContext& context) {
    auto* stream = outbox.subscribe(context, topic);
    changed.notify();
    return stream;
  }
};

using ClusterRpc = ::akash::inventory::v1::ClusterRPC;
using ProviderRpc = ::akash::provider::v1::ProviderRPC;

struct ClusterService final : ClusterRpc::WithRawCallbackMethod_QueryCluster<
                                  ClusterRpc::WithRawCallbackMethod_StreamCluster<ClusterRpc::Service>> {
  explicit ClusterService(Desk& shared) : desk(shared) {}

  grpc::ServerUnaryReactor* QueryCluster(CallbackServerContext* context, const ByteBuffer*,
                                         ByteBuffer* reply) override {
    return desk.answer(kClusters, *context, *reply);
  }
  grpc::ServerWriteReactor<ByteBuffer>* StreamCluster(CallbackServerContext* context, const ByteBuffer*) override {
    return desk.subscribe(kClusters, *context);
  }

  Desk& desk;
};

struct ProviderService final : ProviderRpc::WithRawCallbackMethod_GetStatus<
                                   ProviderRpc::WithRawCallbackMethod_StreamStatus<ProviderRpc::Service>> {
  explicit ProviderService(Desk& shared) : desk(shared) {}

  grpc::ServerUnaryReactor* GetStatus(CallbackServerContext* context, const ByteBuffer*, ByteBuffer* reply) override {
    return desk.answer(kStatuses, *context, *reply);
  }
  grpc::ServerWriteReactor<ByteBuffer>* StreamStatus(CallbackServerContext* context, const ByteBuffer*) override {
    return desk.subscribe(kStatuses, *context);
  }

  Desk& desk;
};

class GrpcServer final : public AkashServer {
 public:
  GrpcServer(std::function<Result<>()> readiness, PictureSource source, Duration resend, Wakeup& changed)
      : readiness_(std::move(readiness)), resend_(resend), desk_{std::move(source), changed} {}

  ~GrpcServer() override {
    listener_.reset();
    publisher_.reset();
    if (!server_) return;
    desk_.outbox.endStreams(unavailableStatus(unavailable("the server is shutting down")));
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
    publisher_.emplace().start([this](const std::stop_token& stop) { return publish(stop); }, &desk_.changed);
    return {};
  }

  [[nodiscard]] net::Address address() const override { return listener_->address(); }

 private:
  void setServing(bool serving) {
    if (std::exchange(serving_, serving) == serving) return;
    for (const char* service : {"", "akash.inventory.v1.ClusterRPC", "akash.provider.v1.ProviderRPC"}) {
      server_->GetHealthCheckService()->SetServingStatus(service, serving);
    }
  }

  // Makes new letters if the inventory differs from the last one sent, or that is due again.
  void send(const views::Picture& picture, Instant now) {
    const auto cluster = desk_.encoder.encode(picture.fleet, picture.settings);
    const bool isNew = !letters_.front() || letters_.front()->bulk != cluster || now >= resendAt_;
    if (isNew) resendAt_ = now + resend_;
    for (const Topic topic : {kClusters, kStatuses}) {
      if (isNew) letters_.at(topic) = std::make_shared<const Letter>(letterOn(topic, cluster, picture.now));
      desk_.outbox.send(topic, letters_.at(topic));
    }
  }

  Duration publish(const std::stop_token& stop) {
    if (systemClock().now() < restUntil_) sleepFor(restUntil_ - systemClock().now(), stop);
    const Instant started = systemClock().now();
    const auto ready = readiness_();
    setServing(ready.has_value());
    if (!ready) desk_.outbox.endStreams(unavailableStatus(ready.error()));
    const auto picture = ready && desk_.outbox.hasStreams() ? desk_.source() : Result<views::Picture>(Error());
    picture ? send(*picture, started) : void(letters_ = {});
    // Changes that arrive meanwhile share one message, and building them takes a fifth of a core at most.
    const Instant now = systemClock().now();
    restUntil_ = now + std::max(kShortestGap, (now - started) * 4);
    // Silence announces itself to nobody, so look every second.
    return picture ? std::min<Duration>(resendAt_ - now, 1s) : 1s;
  }

  const std::function<Result<>()> readiness_;
  const Duration resend_;
  Desk desk_;
  ClusterService cluster_{desk_};
  ProviderService provider_{desk_};
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> entrance_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<net::Listener> listener_;
  std::optional<bool> serving_;
  /// By topic; null while no stream is open.
  std::array<Shared<Letter>, 2> letters_;
  Instant restUntil_;
  Instant resendAt_;
  std::optional<Loops> publisher_;
};

}  // namespace

Result<std::unique_ptr<AkashServer>> AkashServer::start(const net::Address& address,
                                                        std::function<Result<>()> readiness, PictureSource source,
                                                        Duration resend, Wakeup& changed) {
  auto server = std::make_unique<GrpcServer>(std::move(readiness), std::move(source), resend, changed);
  TRY(server->listen(address));
  return std::unique_ptr<AkashServer>(std::move(server));
}

}  // namespace gpumuster::serve
