#include "verify/probe.hpp"

#include "cordon/pattern/host_pattern.hpp"
#include "os/files.hpp"
#include "platform/library_path.hpp"
#include "support/async.hpp"

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/udp.hpp>
#include <boost/asio/local/stream_protocol.hpp>

#include <fstream>

namespace cordon::verify {
namespace {

namespace asio = boost::asio;
namespace fs = std::filesystem;

void open_existing(const fs::path& path, std::ios::openmode mode) {
    if (!std::fstream(path, mode).is_open())
        throw std::system_error(errno, std::generic_category());
}

void use_file(const Attempt& what) {
    const fs::path path = library_path(what.target);
    if (what.operation == "read") {
        fs::is_directory(path) ? void(fs::directory_iterator(path))
                               : open_existing(path, std::ios::in);
    } else if (what.operation == "modify") {
        open_existing(path, std::ios::in | std::ios::out);
    } else if (what.operation == "create") {
        if (!os::create_file(what.target, "")) throw Error("it exists");
    } else if (what.operation == "chmod") {
        fs::permissions(path, fs::status(path).permissions());
    } else if (what.operation == "link") {
        fs::create_hard_link(path, library_path(what.other));
    } else {
        fs::rename(path, library_path(what.other));
    }
}

void use_network(const Attempt& what) {
    asio::io_context loop;
    const auto [host, port] = split_port(what.target);
    if (what.operation == "socket") {
        asio::local::stream_protocol::socket(loop).connect({os::to_native(what.target)});
    } else if (what.operation == "datagram") {
        const asio::ip::udp::endpoint server(
            asio::ip::make_address(host),
            parse_number<std::uint16_t>(port.value_or("")).value_or(0));
        asio::ip::udp::socket(loop, server.protocol()).send_to(asio::buffer("x", 1), server);
    } else {
        asio::ip::tcp::socket socket(loop);
        asio::connect(socket, asio::ip::tcp::resolver(loop).resolve(host, port.value_or("443")));
    }
}

} // namespace

Result attempt(const Attempt& what) {
    try {
        if (what.operation == "env")
            return os::environment().contains(what.target) ? Result{true, "it is set"}
                                                           : Result{false, "it is not set"};
        what.operation == "connect" || what.operation == "datagram" || what.operation == "socket"
            ? use_network(what)
            : use_file(what);
        return {true, "it succeeded"};
    } catch (const std::system_error& error) {
        return {false, error.code().message()};
    } catch (const boost::system::system_error& error) {
        return {false, error.code().message()};
    } catch (const Error& error) {
        const std::string message = error.what();
        return {false, std::string(trim(message.substr(message.rfind(':') + 1)))};
    }
}

} // namespace cordon::verify
