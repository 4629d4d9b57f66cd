#include "authoring/language_service.hpp"
#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "cordon/limits.hpp"
#include "support/url.hpp"

#include <iostream>

namespace cordon {
namespace {

constexpr int parse_error = -32700;
constexpr int unknown_method = -32601;
constexpr int request_failed = -32803;

std::optional<std::string> read_message() {
    std::optional<std::size_t> length;
    for (std::string line; std::getline(std::cin, line) && !trim(line).empty();) {
        constexpr std::string_view label = "content-length:";
        if (lowercase(line).starts_with(label))
            length = parse_number<std::size_t>(trim(std::string_view(line).substr(label.size())));
    }
    if (!std::cin) return std::nullopt;
    if (!length || *length > 4 * limits::policy_bytes)
        throw Error("a message's Content-Length is missing or too large");
    std::string body(*length, '\0');
    return std::cin.read(body.data(), static_cast<std::streamsize>(*length)) ? std::optional(body)
                                                                             : std::nullopt;
}

void send(Json message) {
    message["jsonrpc"] = "2.0";
    const std::string body = json_text(message);
    print(fmt::format("Content-Length: {}\r\n\r\n{}", body.size(), body));
    std::fflush(stdout);
}

void send_error(const Json& id, int code, const std::string& text) {
    send({{"id", id}, {"error", {{"code", code}, {"message", text}}}});
}

class Server {
public:
    void notified(const std::string& method, const Json& params) {
        if (!method.starts_with("textDocument/did") || method.ends_with("Save")) return;
        const std::string uri = params.at("textDocument").at("uri");
        Json found = Json::array();
        if (method.ends_with("Close")) {
            documents_.erase(uri);
        } else {
            const std::string text = (method.ends_with("Open") ? params.at("textDocument")
                                                               : params.at("contentChanges").back())
                                         .at("text");
            const std::string path =
                normal_path(percent_decoded(uri.substr(uri.starts_with("file://") ? 7 : 0)));
            found = authoring::diagnostics(
                documents_[uri] = {path, std::make_shared<Source>(path, text)});
        }
        send({{"method", "textDocument/publishDiagnostics"},
              {"params", {{"uri", uri}, {"diagnostics", found}}}});
    }

    /// Unset for a method that it does not know.
    std::optional<Json> asked(const std::string& method, const Json& params) {
        const auto document = [&] { return documents_.at(params.at("textDocument").at("uri")); };
        if (method == "textDocument/completion")
            return authoring::completions(document(), params.at("position"));
        if (method == "textDocument/hover")
            return authoring::hover(document(), params.at("position"));
        if (method == "textDocument/definition")
            return authoring::definition(document(), params.at("position"));
        if (method == "textDocument/formatting") return authoring::formatting(document());
        if (method == "shutdown") return std::optional<Json>(std::in_place);
        if (method != "initialize") return std::nullopt;
        return Json{{"capabilities",
                     {{"textDocumentSync", 1},
                      {"completionProvider", Json::object()},
                      {"hoverProvider", true},
                      {"definitionProvider", true},
                      {"documentFormattingProvider", true}}}};
    }

private:
    std::map<std::string, authoring::Document> documents_;
};

} // namespace

int commands::lsp(const Invocation& /*invocation*/) {
    Server server;
    while (const auto body = read_message()) {
        const Json message = try_parse_json(*body);
        if (!message.is_object()) {
            send_error(nullptr, parse_error, "the message is not a JSON object");
            continue;
        }
        const Json id = message.value("id", Json());
        try {
            const std::string method = message.value("method", "");
            if (method == "exit") break;
            if (id.is_null())
                server.notified(method, message.value("params", Json()));
            else if (const auto result = server.asked(method, message.value("params", Json())))
                send({{"id", id}, {"result", *result}});
            else
                send_error(id, unknown_method, "unknown method");
        } catch (const std::exception& error) {
            id.is_null() ? print_error(printable(error.what()) + "\n")
                         : send_error(id, request_failed, error.what());
        }
    }
    return 0;
}

} // namespace cordon
