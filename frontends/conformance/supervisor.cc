// The parent: it starts a child, listens to it, and starts another at the next case if it dies.
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "core/error.h"
#include "frontends/conformance/channel.h"
#include "frontends/conformance/worker.h"

namespace tenon::conformance {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

class Child {
 public:
  Child(const Request& request, size_t first_case) : timeout_(request.timeout) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_start();
    // A parent that ignores this signal would leave no status to wait for.
    (void)std::signal(SIGCHLD, SIG_DFL);
    (void)std::fflush(nullptr);
    id_ = fork();
    if (id_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      close(ends[0]);
      // What a plugin prints must not end up in the report.
      dup2(STDERR_FILENO, STDOUT_FILENO);
      work(request, first_case, ends[1]);
    }
    close(ends[1]);
    pipe_ = ends[0];
    if (id_ < 0) fail_to_start();
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    stop();
    close(pipe_);
  }

  // Nothing once the child has ended, or has been silent for too long.
  std::optional<Message> next() {
    const Clock::time_point start = Clock::now();
    size_t end = 0;
    while ((end = unread_.find('\n')) == std::string::npos) {
      // The pipe may outlive the child, in a process that the plugin has started.
      const bool had_ended = has_ended();
      if (read_some()) continue;
      if (had_ended) return std::nullopt;
      if (seconds_since(start) > timeout_) {
        has_hung_ = true;
        stop();
        return std::nullopt;
      }
    }
    Message message = decode(std::string_view(unread_).substr(0, end));
    unread_.erase(0, end + 1);
    return message;
  }

  // These two are for when `next` has given nothing.
  bool ended_well() const { return !has_hung_ && status_ == 0; }
  Verdict cause_of_death() const {
    if (has_hung_) {
      return {Outcome::kFailed, FailureKind::kHang, cat("no progress for ", timeout_, " s")};
    }
    const int status = *status_;
    return {Outcome::kFailed, FailureKind::kCrash,
            WIFSIGNALED(status) ? cat("the process was ended by signal ", WTERMSIG(status), " (",
                                      strsignal(WTERMSIG(status)), ")")
                                : cat("the process exited with status ", WEXITSTATUS(status))};
  }

 private:
  [[noreturn]] static void fail_to_start() {
    fail(StatusCode::kResourceExhausted, "cannot start a process: ", std::strerror(errno));
  }

  bool has_ended(int flags = WNOHANG) {
    int status = 0;
    if (!status_ && waitpid(id_, &status, flags) == id_) status_ = status;
    return status_.has_value();
  }

  void stop() {
    if (has_ended()) return;
    kill(id_, SIGKILL);
    has_ended(0);
  }

  // Waits for a moment at most.
  bool read_some() {
    pollfd wanted = {pipe_, POLLIN, 0};
    if (poll(&wanted, 1, status_ ? 0 : 100) <= 0) return false;
    std::array<char, 4096> bytes{};
    const ssize_t count = read(pipe_, bytes.data(), bytes.size());
    if (count > 0) {
      unread_.append(bytes.data(), count);
    } else {
      usleep(1000);  // the pipe closes a little before the process ends
    }
    return count > 0;
  }

  double timeout_;
  pid_t id_ = -1;
  int pipe_ = -1;
  std::string unread_;
  std::optional<int> status_;
  bool has_hung_ = false;
};

// After these, the device's state cannot be trusted, and the next case would take the blame.
bool needs_fresh_process(const Verdict& verdict) {
  using enum FailureKind;
  const FailureKind kind = verdict.kind;
  return kind == kOverrun || kind == kOrdering || kind == kRace || kind == kAllocation ||
         kind == kLeak || kind == kError;
}

class Supervisor {
 public:
  Supervisor(const Request& request, const std::function<void(const Report&)>& progress)
      : request_(request), progress_(progress) {}

  Report run() && {
    while (follow_child() && !is_finished()) {
    }
    return std::move(report_);
  }

 private:
  bool is_finished() const { return report_.results.size() >= report_.planned.size(); }

  // False if another child would get no further.
  bool follow_child() {
    Child child(request_, report_.results.size());
    is_ready_ = false;
    bool is_done = false;
    std::string doing;
    while (const std::optional<Message> message = child.next()) {
      const std::string& subject = message->at(0);
      if (subject == "result") {
        const Verdict verdict = {static_cast<Outcome>(std::stoi(message->at(1))),
                                 static_cast<FailureKind>(std::stoi(message->at(2))),
                                 message->at(3), message->at(4)};
        record(verdict);
        doing.clear();
        if (!is_ready_ || needs_fresh_process(verdict)) return is_ready_;
      } else if (subject == "doing") {
        doing = message->at(1) + ": ";
      } else if (subject == "done") {
        is_done = true;
      } else {
        learn(*message);
      }
    }
    if (is_done && child.ended_well()) return false;
    Verdict verdict = child.cause_of_death();
    verdict.message = doing + verdict.message;
    record(verdict);
    return is_ready_;
  }

  void learn(const Message& message) {
    const std::string& subject = message.at(0);
    if (subject == "plugin") {
      report_.plugin = message.at(1);
      report_.version = message.at(2);
      report_.device = message.at(3);
      report_.description = message.at(4);
    } else if (subject == "capability") {
      report_.capabilities.emplace_back(message.at(1), message.at(2));
    } else if (subject == "kernel") {
      report_.kernels.push_back(
          {message.at(1), message.at(2), message.at(3), message.at(4), message.at(5) == "1"});
    } else if (subject == "case") {
      report_.planned.push_back({message.at(1), message.at(2), message.at(3), message.at(4)});
    } else if (subject == "reached") {
      report_.kernels.at(std::stoi(message.at(1))).was_reached = true;
    } else if (subject == "ready") {
      is_ready_ = true;
      start_ = Clock::now();
    }
  }

  void record(const Verdict& verdict) {
    const CaseInfo info = is_ready_ && !is_finished()
                              ? report_.planned[report_.results.size()]
                              : CaseInfo{is_ready_ ? kExitCase : kLoadCase, "Plugin"};
    report_.results.push_back({info, verdict, seconds_since(start_)});
    start_ = Clock::now();
    progress_(report_);
  }

  const Request& request_;
  const std::function<void(const Report&)>& progress_;
  Report report_;
  bool is_ready_ = false;
  Clock::time_point start_ = Clock::now();
};

}  // namespace

Report check_plugin(const Request& request, const std::function<void(const Report&)>& progress) {
  return Supervisor(request, progress).run();
}

}  // namespace tenon::conformance
