#include "host/control/listeners.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "support/control.h"
#include "support/format.h"
#include "support/launcher.h"
#include "support/log.h"
#include "support/text.h"
#include "support/token.h"

namespace autoprof {
namespace {

constexpr int kBacklog = 64;
constexpr int kSocketFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;

Descriptor newSocket(int family) {
  return Descriptor(socket(family, SOCK_STREAM | kSocketFlags, 0));
}

[[noreturn]] void failToListen(const std::string& place, const char* ifInUse) {
  const int error = errno;
  throw std::runtime_error(format("cannot listen on {}: {}{}", printable(place),
                                  std::generic_category().message(error),
                                  error == EADDRINUSE ? ifInUse : ""));
}

template <class Open>
bool tryTo(const Open& open) {
  try {
    open();
    return true;
  } catch (const std::runtime_error& error) {
    say(format("{}; the program runs on", error.what()));
    return false;
  }
}

}  // namespace

std::shared_ptr<const ListenPlan> planListening(const Options& options,
                                                std::shared_ptr<const ListenPlan> old) {
  if (!options.listens) return nullptr;
  ListenPlan plan{options.texts.at("listen") + '\n' + options.texts.at("token_file")};
  if (old && old->options == plan.options) return old;
  if (options.listenAddress) {
    tryTo([&] {
      Address address = *options.listenAddress;
      if (address.port != 0) address.port += readLaunch().localRank;
      if (address.port > UINT16_MAX) {
        throw std::runtime_error(format(
            "listen and the local rank add up to port {}; choose a lower one", address.port));
      }
      plan.token = readOrMakeToken(options.tokenFile);
      plan.resolved = address.resolve();
      plan.address = address;
    });
  }
  return std::make_shared<const ListenPlan>(std::move(plan));
}

void Listeners::open(std::shared_ptr<const ListenPlan> plan, bool isQuiet) {
  const std::lock_guard lock(mutex_);
  closeBoth();
  plan_ = std::move(plan);
  // With TCP too, so that `autoprof capture` lists the process.
  const bool hasUnix = tryTo([&] { openUnix(); });
  if (plan_->address) tryTo([&] { openTcp(*plan_->address); });
  if (isQuiet || (!hasUnix && !address_)) return;
  say(format("listening; to record: autoprof capture {} --next 3",
             address_ ? printable(address_->text()) : format("--pid {}", getpid())));
}

void Listeners::openUnix() {
  path_.clear();
  mkdir(control::socketFolder().c_str(), S_IRWXU);
  control::requirePrivateSocketFolder();
  const sockaddr_un address = control::socketAddress(getpid());
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  // One that nobody serves is from a process that had this pid and died.
  if (connect(newSocket(AF_UNIX).get(), generic, sizeof address) != 0) unlink(address.sun_path);

  Descriptor socket = newSocket(AF_UNIX);
  if (!socket || bind(socket.get(), generic, sizeof address) != 0 ||
      chmod(address.sun_path, S_IRUSR | S_IWUSR) != 0 || listen(socket.get(), kBacklog) != 0) {
    failToListen(address.sun_path, ", as another container shares /tmp; use a port");
  }
  unix_ = std::move(socket);
  path_ = address.sun_path;
  owner_ = geteuid();
}

void Listeners::openTcp(Address address) {
  address_.reset();
  const addrinfo* found = plan_->resolved.get();
  Descriptor socket = newSocket(found->ai_family);
  const int on = 1;
  // Both families keep the port at this place.
  union {
    sockaddr_in withPort;
    sockaddr_storage any;
  } bound{};
  std::memcpy(&bound, found->ai_addr, found->ai_addrlen);
  bound.withPort.sin_port = htons(static_cast<uint16_t>(address.port));
  socklen_t size = sizeof bound;
  if (!socket || setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(socket.get(), reinterpret_cast<const sockaddr*>(&bound), found->ai_addrlen) != 0 ||
      listen(socket.get(), kBacklog) != 0 ||
      getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    failToListen(address.text(), "; set listen to a free port");
  }
  address.port = ntohs(bound.withPort.sin_port);
  address_ = address;
  tcp_ = std::move(socket);
}

void Listeners::close() {
  const std::lock_guard lock(mutex_);
  closeBoth();
}

void Listeners::closeBoth() {
  for (Descriptor* socket : {&unix_, &tcp_}) {
    // Frees the port at once, though another thread is polling it.
    if (*socket) shutdown(socket->get(), SHUT_RDWR);
    socket->close();
  }
  if (!path_.empty()) unlink(std::exchange(path_, {}).c_str());
  address_.reset();
}

std::vector<int> Listeners::descriptors() {
  const std::lock_guard lock(mutex_);
  if (!path_.empty() && (!unix_ || access(path_.c_str(), F_OK) != 0)) {
    unix_.close();
    tryTo([&] { openUnix(); });
  }
  if (address_ && !tcp_) tryTo([this, address = *address_] { openTcp(address); });
  std::vector<int> numbers;
  for (const int number : {unix_.get(), tcp_.get()}) {
    if (number >= 0) numbers.push_back(number);
  }
  return numbers;
}

std::string Listeners::address() {
  const std::lock_guard lock(mutex_);
  return address_ ? address_->text() : "";
}

std::optional<Listeners::Client> Listeners::accept(int descriptor) {
  const std::lock_guard lock(mutex_);
  const bool isTcp = descriptor == tcp_.get();
  if (!isTcp && descriptor != unix_.get()) return std::nullopt;
  Descriptor socket(accept4(descriptor, nullptr, nullptr, kSocketFlags));
  if (!socket) return std::nullopt;
  if (isTcp) return Client{std::move(socket), plan_->token};

  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != owner_) {
    return std::nullopt;
  }
  return Client{std::move(socket), {}};
}

void Listeners::abandonInChild() {
  unix_.close();
  tcp_.close();
}

}  // namespace autoprof
