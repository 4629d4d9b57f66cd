#include "cli/command_line.hpp"
#include "commands/output.hpp"
#include "review/failure.hpp"

int main(int argc, char** argv) {
    using namespace cordon;
    ParsedCommandLine parsed;
    try {
        parse_command_line(argc > 0 ? argv[0] : "", os::prepare_process(argc, argv), parsed);
        const int status =
            parsed.command != nullptr ? parsed.command(parsed.invocation) : parsed.status;
        if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
            throw Error("cannot write the output");
        return status;
    } catch (const std::exception& error) {
        print_error(failure_text(error));
    }
    return parsed.status;
}
