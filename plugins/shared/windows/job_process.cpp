#include "windows/job_process.hpp"

#include "cordon/quoting.hpp"

namespace cordon::windows {
namespace {

class AttributeList {
public:
    AttributeList() {
        SIZE_T size = 0;
        ::InitializeProcThreadAttributeList(nullptr, 2, 0, &size);
        storage_.resize(size);
        if (!::InitializeProcThreadAttributeList(get(), 2, 0, &size))
            throw failure("prepare the process");
    }
    AttributeList(const AttributeList&) = delete;
    AttributeList& operator=(const AttributeList&) = delete;
    ~AttributeList() { ::DeleteProcThreadAttributeList(get()); }

    LPPROC_THREAD_ATTRIBUTE_LIST get() {
        return reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(storage_.data());
    }

    /// `value` must outlive the creation of the process.
    void add(DWORD_PTR attribute, void* value, std::size_t size, const char* doing) {
        if (!::UpdateProcThreadAttribute(get(), 0, attribute, value, size, nullptr, nullptr))
            throw failure(doing);
    }

private:
    std::vector<char> storage_;
};

Handle make_job(const JobProcess::Options& options) {
    Handle job(::CreateJobObjectW(nullptr, nullptr));
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
        (options.memory_limit > 0 ? JOB_OBJECT_LIMIT_JOB_MEMORY : 0U) |
        (options.process_limit > 0 ? JOB_OBJECT_LIMIT_ACTIVE_PROCESS : 0U);
    limits.JobMemoryLimit = options.memory_limit;
    limits.BasicLimitInformation.ActiveProcessLimit =
        static_cast<DWORD>(std::min<std::uint64_t>(options.process_limit, MAXDWORD));
    if (!job || !::SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits,
                                           sizeof limits))
        throw failure("make a job object");
    JOBOBJECT_BASIC_UI_RESTRICTIONS desktop{
        JOB_OBJECT_UILIMIT_READCLIPBOARD | JOB_OBJECT_UILIMIT_WRITECLIPBOARD |
        JOB_OBJECT_UILIMIT_EXITWINDOWS | JOB_OBJECT_UILIMIT_SYSTEMPARAMETERS |
        JOB_OBJECT_UILIMIT_DISPLAYSETTINGS};
    if (options.container != nullptr &&
        !::SetInformationJobObject(job.get(), JobObjectBasicUIRestrictions, &desktop,
                                   sizeof desktop)) {
        throw failure("close the desktop to the job");
    }
    return job;
}

/// Windows wants it sorted by name, whatever the case.
std::wstring environment_block(std::vector<std::string> variables) {
    std::ranges::sort(variables, {}, [](const std::string& variable) {
        return lowercase(variable.substr(0, variable.find('=')));
    });
    std::wstring block;
    for (const std::string& variable : variables) (block += wide(variable)) += L'\0';
    return block + L'\0';
}

} // namespace

JobProcess::JobProcess(const Options& options) : job_(make_job(options)) {
    const std::string program = lowercase(options.argv.at(0));
    if (program.ends_with(".bat") || program.ends_with(".cmd"))
        throw Error("cmd.exe would read a batch file's arguments as code",
                    "run it with `cordon run -c`");
    std::wstring line = wide(windows_command_line(options.argv));
    if (line.size() >= 32767)
        throw Error("the command line is over Windows' limit of 32,767 characters");

    STARTUPINFOEXW startup{};
    startup.StartupInfo.cb = sizeof startup;
    startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    startup.StartupInfo.hStdInput = ::GetStdHandle(STD_INPUT_HANDLE);
    startup.StartupInfo.hStdOutput = ::GetStdHandle(STD_OUTPUT_HANDLE);
    startup.StartupInfo.hStdError = ::GetStdHandle(STD_ERROR_HANDLE);
    std::vector<HANDLE> inherited;
    for (HANDLE stream : {startup.StartupInfo.hStdInput, startup.StartupInfo.hStdOutput,
                          startup.StartupInfo.hStdError}) {
        if (!std::ranges::contains(inherited, stream) &&
            ::SetHandleInformation(stream, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT))
            inherited.push_back(stream);
    }
    AttributeList attributes;
    if (!inherited.empty())
        attributes.add(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited.data(),
                       inherited.size() * sizeof(HANDLE), "pass on the streams");
    if (options.container != nullptr)
        attributes.add(PROC_THREAD_ATTRIBUTE_SECURITY_CAPABILITIES, options.container,
                       sizeof *options.container, "apply the AppContainer");
    startup.lpAttributeList = attributes.get();

    std::wstring environment = options.environment ? environment_block(*options.environment) : L"";
    const std::wstring folder = wide(options.working_dir);
    const DWORD flags = CREATE_SUSPENDED | EXTENDED_STARTUPINFO_PRESENT |
                        CREATE_UNICODE_ENVIRONMENT |
                        (::GetConsoleCP() == 0 ? CREATE_NO_WINDOW : 0U);
    PROCESS_INFORMATION created{};
    if (!::CreateProcessW(
            wide(options.argv[0]).c_str(), line.data(), nullptr, nullptr, !inherited.empty(), flags,
            options.environment ? environment.data() : nullptr,
            folder.empty() ? nullptr : folder.c_str(), &startup.StartupInfo, &created)) {
        throw failure("start " + ticked(options.argv[0]));
    }
    process_.reset(created.hProcess);
    const Handle thread(created.hThread);
    if (::AssignProcessToJobObject(job_.get(), process_.get()) &&
        ::ResumeThread(thread.get()) != MAXDWORD)
        return;
    const DWORD code = ::GetLastError();
    ::TerminateProcess(process_.get(), 125);
    throw failure("put the command in its job", code);
}

void JobProcess::signal(int number) {
    // Ctrl-C, which is 2, reaches every process on the console by itself.
    if (number != 2) ::TerminateJobObject(job_.get(), 128U + static_cast<unsigned>(number));
}

cordon_outcome JobProcess::wait() {
    DWORD status = 0;
    ::WaitForSingleObject(process_.get(), INFINITE);
    if (!::GetExitCodeProcess(process_.get(), &status)) throw failure("get the command's status");
    ::TerminateJobObject(job_.get(), 1);
    return {CORDON_EXITED, static_cast<int>(status)};
}

} // namespace cordon::windows
