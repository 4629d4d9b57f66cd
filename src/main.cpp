#include "cli/command_line.hpp"
#include "commands/output.hpp"

int main(int argc, char** argv) {
    using namespace cordon;
    ParsedCommandLine parsed;
    try {
        parse_command_line(os::prepare_process(argc, argv), parsed);
        const int status =
            parsed.command != nullptr ? parsed.command(parsed.invocation) : parsed.status;
        if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
            throw Error("cannot write the output");
        return status;
    } catch (const InvalidPolicy& invalid) {
        for (const Diagnostic& diagnostic : invalid.diagnostics)
            print_error(render(diagnostic) + "\n");
        print_error(std::string("cordon: ") + invalid.what() + "\n");
    } catch (const Error& error) {
        print_error(std::string("cordon: ") + error.what() + "\n" +
                    (error.help().empty() ? "" : "  help: " + error.help() + "\n"));
    } catch (const std::bad_alloc&) {
        print_error(
            "cordon: out of memory\n  help: a policy needs about 4 kB for each path that it "
            "names; use patterns, or raise `ulimit -v`\n");
    } catch (const std::exception& error) {
        print_error("cordon: " + printable(error.what()) + "\n");
    }
    return parsed.status;
}
