#include "net/listener.h"

#include <fcntl.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <map>
#include <thread>

#include "base/time.h"

namespace gpumuster::net {
namespace {

class LimitingListener final : public Listener {
 public:
  /// Throws boost::system::system_error if the address cannot be used.
  LimitingListener(const Address& address, std::size_t mostConnections, Server server)
      : mostConnections_(mostConnections),
        server_(std::move(server)),
        acceptor_(context_, Tcp::endpoint(boost::asio::ip::make_address(address.host), address.port)),
        pause_(context_),
        address_{address.host, acceptor_.local_endpoint().port()} {
    accept();
    thread_ = std::jthread([this] { context_.run(); });
  }
  ~LimitingListener() override { context_.stop(); }

  [[nodiscard]] Address address() const override { return address_; }

 private:
  using Tcp = boost::asio::ip::tcp;
  using Failure = boost::system::error_code;

  /// The server has a duplicate of the socket.
  struct Admitted {
    Tcp::socket socket;
    boost::asio::ip::address host;
  };

  static std::uint32_t silentMilliseconds(Admitted& one) {
    tcp_info info{};
    socklen_t size = sizeof info;
    getsockopt(one.socket.native_handle(), IPPROTO_TCP, TCP_INFO, &info, &size);
    return std::min(info.tcpi_last_data_sent, info.tcpi_last_data_recv);
  }

  void accept() {
    acceptor_.async_accept([this](Failure failure, Tcp::socket socket) {
      const bool isFull = admitted_.size() >= mostConnections_;
      if ((failure || isFull) && !admitted_.empty()) endOne();
      if (!failure) admit(std::move(socket));
      if (!failure && !isFull) return accept();
      // The server needs a moment to let go of the ended one. And out of descriptors, this would spin.
      pause_.expires_after(failure ? 100ms : 2ms);
      pause_.async_wait([this](Failure) { accept(); });
    });
  }

  void admit(Tcp::socket socket) {
    Failure failure;
    const auto host = socket.remote_endpoint(failure).address();
    std::ignore = socket.set_option(Tcp::no_delay(true), failure);
    std::ignore = socket.non_blocking(true, failure);
    const int duplicate = failure ? -1 : fcntl(socket.native_handle(), F_DUPFD_CLOEXEC, 0);
    if (duplicate < 0) return;
    const std::uint64_t number = ++admissions_;
    Admitted& entry = admitted_.emplace(number, Admitted{std::move(socket), host}).first->second;
    // A shutdown counts as an error.
    entry.socket.async_wait(Tcp::socket::wait_error, [this, number](Failure) { admitted_.erase(number); });
    server_(duplicate);
  }

  void endOne() {
    std::map<boost::asio::ip::address, std::size_t> counts;
    for (const auto& [number, one] : admitted_) ++counts[one.host];
    const auto ended = std::ranges::max_element(admitted_, {}, [&](auto& entry) {
      return std::pair(counts[entry.second.host], silentMilliseconds(entry.second));
    });
    Failure ignored;
    std::ignore = ended->second.socket.shutdown(Tcp::socket::shutdown_both, ignored);
    admitted_.erase(ended);
  }

  const std::size_t mostConnections_;
  const Server server_;
  boost::asio::io_context context_{1};
  Tcp::acceptor acceptor_;
  boost::asio::steady_timer pause_;
  Address address_;
  /// By the order of their arrival.
  std::map<std::uint64_t, Admitted> admitted_;
  std::uint64_t admissions_ = 0;
  std::jthread thread_;
};

}  // namespace

Result<std::unique_ptr<Listener>> Listener::start(const Address& address, std::size_t mostConnections, Server server) {
  try {
    return std::unique_ptr<Listener>(std::make_unique<LimitingListener>(address, mostConnections, std::move(server)));
  } catch (const boost::system::system_error& error) {
    return invalid("{}", error.code().message());
  }
}

}  // namespace gpumuster::net
