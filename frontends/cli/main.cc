// The `tenon` command: its arguments, and its exit status.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "core/error.h"
#include "core/nearest.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/examples.h"
#include "frontends/cli/feeds.h"

namespace tenon::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongCall = 2;
constexpr size_t kHelpColumn = 34;

std::vector<std::string> flags_of(const CLI::App* command) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : command->get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  return flags;
}

// Empty if each word on the line has found its place.
std::string unknown_word(const CLI::App& app) {
  const std::vector<const CLI::App*> commands = app.get_subcommands({});
  const CLI::App& used = app.remaining_size() > 0 || app.get_subcommands().empty()
                             ? app
                             : *app.get_subcommands().front();
  for (const std::string& word : used.remaining()) {
    if (word == "--") break;
    if (!word.starts_with('-')) {
      if (&used != &app) continue;
      return cat("there is no command '", word, "'",
                 did_you_mean(word, commands, &CLI::App::get_name));
    }
    const std::string flag = word.substr(0, word.find('='));
    std::vector<std::string> owners;
    for (const CLI::App* command : commands) {
      if (std::ranges::count(flags_of(command), flag) > 0) owners.push_back(command->get_name());
    }
    const std::string problem = cat(used.get_name(), " has no option '", flag, "'");
    if (owners.empty()) return problem + did_you_mean(flag, flags_of(&used));
    return cat(problem,
               &used == &app ? "; it goes after the command" : "; it is for " + join(owners));
  }
  return "";
}

// An unknown word comes first, since it often causes the error that the parser met.
std::string wrong_call_message(const CLI::App* app, const CLI::Error& error) {
  const std::string unknown = unknown_word(*app);
  const std::vector<CLI::App*> used = app->get_subcommands();
  if (unknown.empty() && used.empty()) return app->help();
  return cat("error: ", unknown.empty() ? error.what() : unknown, "\n'tenon ",
             used.empty() ? "" : used.front()->get_name() + " ",
             "--help' has the options, and examples.\n");
}

void set_limit(const std::string& assignment) {
  const auto [name, text] = split_assignment(assignment);
  int64_t value = 0;
  if (!absl::SimpleAtoi(text, &value)) invalid("expected a whole number, got '", text, "'");
  check(config::set_limit(name, value));
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", std::string(version()));
    app_.require_subcommand(1);
    app_.failure_message(wrong_call_message);
    app_.get_formatter()->column_width(kHelpColumn);
    for (const char* label : {"TEXT", "REQUIRED"}) app_.get_formatter()->label(label, "");
    app_.footer(examples_for(""));

    add_command("devices", "List the devices, their capabilities and the plugins", show_devices);

    add_command("ops", "List the ONNX ops that can be imported", show_ops)
        ->add_flag("--tensorflow", arguments_.tensorflow, "List TensorFlow's instead");

    add_model(add_command("inspect", "Show a model's inputs, outputs and ops", inspect_model));

    CLI::App* run = add_command("run", "Run a model once", run_model);
    add_model(run);
    add_inputs(run);
    run->add_option("--output", arguments_.output, "Write the outputs to this .npz file")
        ->type_name("FILE");
    run->add_option("--timeout", arguments_.timeout,
                    "Give up the load and the run after this many seconds")
        ->type_name("S")
        ->check(number(/*may_be_zero=*/false));
    add_model_options(run);

    CLI::App* bench = add_command("bench", "Time a model", bench_model);
    add_model(bench);
    add_inputs(bench);
    add_shapes(bench);
    bench->add_option("--seconds", arguments_.seconds, "How long to repeat it for (default 3)")
        ->type_name("S")
        ->check(number(/*may_be_zero=*/true));
    bench->add_flag("--resident", arguments_.resident,
                    "Keep inputs and outputs in the device's memory, so that no transfer is timed");
    bench->add_flag("--profile", arguments_.profile, "Also show each op's time and rate");
    bench->add_option("--trace", arguments_.trace, "Write a run's steps to this file, for Perfetto")
        ->type_name("FILE");
    add_model_options(bench);

    CLI::App* explain = add_command(
        "explain", "Show a model's steps; with inputs or shapes, time them too", explain_model);
    add_model(explain);
    add_inputs(explain);
    add_shapes(explain);
    CLI::Option* graph =
        explain->add_flag("--graph", arguments_.graph, "Print the optimised graph instead");
    graph->option_text(" ");  // with a text of its own, neither's help says what it excludes
    explain->add_option("--html", arguments_.html, "Draw the steps and their times in this page")
        ->type_name("FILE")
        ->option_text("FILE")
        ->excludes(graph);
    add_model_options(explain);

    CLI::App* test = add_command("test", "Run folders in ONNX's test-data layout", test_folders);
    test->add_option("DIR", arguments_.folders, "A test's folder, or a folder of them")->required();
    add_model_options(test);

    add_check(add_command("check", "Run the conformance suite on a plugin", check_plugin));

    CLI::App* compare =
        add_command("compare", "Find the first node on which two devices differ", compare_devices);
    add_model(compare);
    add_inputs(compare);
    add_shapes(compare);
    add_model_options(compare);
    compare->add_option("--against", arguments_.against, "The device to trust (default REFERENCE)")
        ->type_name("NAME");
    compare
        ->add_option("--tolerance", arguments_.tolerance, "Instead of that of the precision used")
        ->type_name("E")
        ->check(number(/*may_be_zero=*/true));
    compare->add_option("--output", arguments_.output, "Write the reproducer to this folder")
        ->type_name("DIR");

    CLI::App* new_plugin = add_command("new-plugin", "Start a plugin's project", write_new_plugin);
    new_plugin->add_option("NAME", arguments_.name, "Such as acme")->required();
    new_plugin->add_option("DIR", arguments_.output, "A new or empty folder")->required();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      if (argc > 1 && std::string_view(argv[1]) == "help") return app_.exit(CLI::CallForHelp());
      return app_.exit(error) == 0 ? 0 : kWrongCall;
    }
    arguments_.program = argv[0];
    for (const CLI::Option* option : app_.get_subcommands().front()->get_options()) {
      for (const std::string& value : option->results())
        arguments_.typed.emplace_back(option->get_name(), value);
    }
    if (!fallback_.empty()) arguments_.options.fallback = policies_.at(fallback_);
    if (!tf32_.empty()) arguments_.options.tf32 = tf32_ == "on";
    arguments_.options.precision = precisions_.at(precision_);
    if (spin_ != "auto") arguments_.options.spin = spin_ == "on";
    if (jit_ != "auto") arguments_.options.jit_compile = jit_ == "on";
    const Status status = catching([&] {
      if (command_ != check_plugin) load_plugins();
      random::set_seed(arguments_.seed);
      command_(arguments_);
      if (!std::cout.flush()) fail(StatusCode::kUnavailable, "cannot write to standard output");
    });
    if (status.ok()) return 0;
    std::cerr << "error: " << absl::StatusCodeToString(status.code()) << ": " << status.message()
              << '\n';
    return kFailed;
  }

 private:
  using Command = void (*)(const Arguments&);

  void load_plugins() const {
    for (const std::string& plugin : arguments_.plugins) check(load_plugin(plugin).status());
    for (const std::string& option : arguments_.plugin_options) {
      const auto [name, value] = split_assignment(option);
      check(config::set_plugin_option(name, value));
    }
  }

  // An option that may be repeated, with one value each time.
  static CLI::Option* add_list(CLI::App* command, const char* name,
                               std::vector<std::string>& values, const char* type,
                               const char* help) {
    return command->add_option(name, values, help)->type_name(type)->allow_extra_args(false);
  }

  static CLI::Option* add_choice(CLI::App* command, const char* name, std::string& value,
                                 const std::vector<std::string>& choices, const char* help) {
    const auto problem = [choices](const std::string& text) {
      if (std::ranges::count(choices, text) > 0) return std::string();
      return cat("expected one of ", join(choices), ", got '", text, "'",
                 did_you_mean(text, choices));
    };
    return command->add_option(name, value, help)
        ->type_name(absl::StrJoin(choices, "|"))
        ->check(CLI::Validator(problem, ""));
  }

  // Makes a malformed value a wrong call.
  template <typename Parser>
  static CLI::Validator parsed_by(Parser parser) {
    return {[parser](const std::string& text) {
              return std::string(catching([&] { parser(text); }).message());
            },
            ""};
  }

  // CLI11's own would print the largest double in full.
  static CLI::Validator number(bool may_be_zero) {
    return parsed_by([may_be_zero](const std::string& text) {
      double value = 0;
      if (!absl::SimpleAtod(text, &value) || !(value > 0 || (may_be_zero && value == 0)))
        invalid("expected a number ", may_be_zero ? "of 0 or more" : "above 0", ", got '", text,
                "'");
    });
  }

  CLI::App* add_command(const char* name, const char* help, Command command) {
    CLI::App* sub = app_.add_subcommand(name, help);
    sub->footer(examples_for(name));
    sub->callback([this, command] { command_ = command; });
    sub->add_flag("--json", arguments_.json, "Print JSON");
    add_list(sub, "--plugin", arguments_.plugins, "PATH", "Load this plugin first");
    add_list(sub, "--option", arguments_.plugin_options, "PLUGIN.KEY=VALUE",
             "Set an option of a plugin")
        ->check(parsed_by(split_assignment));
    return sub;
  }

  void add_check(CLI::App* command) {
    command->add_option("PLUGIN", arguments_.plugin, "A shared object")->required();
    command
        ->add_option("--device", arguments_.options.device,
                     "One of its devices (default: the first)")
        ->type_name("NAME");
    add_list(command, "--filter", arguments_.filters, "GLOB",
             "Run only these cases, such as MatMul or '*/float16'");
    command->add_option("--junit", arguments_.output, "Write JUnit's XML to this file")
        ->type_name("FILE");
    command
        ->add_option("--timeout", arguments_.timeout,
                     "Seconds without progress that make a hang (default 60)")
        ->type_name("S")
        ->check(number(/*may_be_zero=*/false));
    add_threads(command);
    command->add_flag("--verbose", arguments_.verbose,
                      "List every case, with the reason if it is declined");
  }

  void add_threads(CLI::App* command) {
    command
        ->add_option("--threads", arguments_.options.threads,
                     "The most threads for one op (default: all)")
        ->type_name("N")
        ->check(number(/*may_be_zero=*/true));
  }

  void add_model(CLI::App* command) {
    command
        ->add_option("MODEL", arguments_.model,
                     "An ONNX file, a SavedModel's folder or a frozen GraphDef")
        ->required();
    ModelPart& part = arguments_.part;
    command->add_option("--signature", part.signature, "Of a SavedModel (default serving_default)")
        ->type_name("NAME");
    add_list(command, "--tag", part.tags, "TAG", "Of a SavedModel's graph (default serve)");
    add_list(command, "--feed", part.feeds, "TENSOR",
             "Make this tensor of a TensorFlow graph an input");
    add_list(command, "--fetch", part.fetches, "TENSOR", "Make this one an output");
    add_list(command, "--limit", limits_, "NAME=N", "Change a limit on files, such as nodes")
        ->check(parsed_by(set_limit));
  }

  void add_inputs(CLI::App* command) {
    add_list(command, "--input", arguments_.inputs, "NAME=FILE", "One input, from .npy or .pb")
        ->check(parsed_by([](const std::string& text) {
          if (text.find('=') == std::string::npos)
            invalid("expected NAME=FILE, got '", text, "'; --inputs takes a file of named tensors");
          split_assignment(text);
        }));
    add_list(command, "--inputs", arguments_.input_files, "FILE",
             "Inputs by name, from .npz or .safetensors");
  }

  void add_shapes(CLI::App* command) {
    add_list(command, "--shape", arguments_.shapes, "NAME=1x128", "Make up an input of this shape")
        ->check(parsed_by(parse_shape));
  }

  void add_model_options(CLI::App* command) {
    ModelOptions& options = arguments_.options;
    command
        ->add_option("--device", options.device,
                     "A device, a type of device, or auto (the default)")
        ->type_name("NAME");
    add_choice(command, "--fallback", fallback_, {"warn", "error", "allow"},
               "For an op that the device cannot run (default warn)");
    add_threads(command);
    add_choice(command, "--spin", spin_, {"auto", "on", "off"},
               "Keep threads spinning after a run (default auto)");
    command
        ->add_option("--memory-limit", options.memory_limit,
                     "The most memory for the model, such as 512MB")
        ->type_name("SIZE")
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""));
    add_choice(command, "--tf32", tf32_, {"on", "off"},
               "Permit TF32 on a device that has it (default on)");
    add_choice(command, "--precision", precision_, {"f32", "bf16", "f16"},
               "Permit float32 work in a 16-bit type (default f32)")
        ->transform([this](const std::string& text) {
          // The APIs' spellings will do too.
          for (const auto& [brief, dtype] : precisions_) {
            if (name(dtype) == text) return brief;
          }
          return text;
        });
    add_choice(command, "--jit", jit_, {"auto", "on", "off"},
               "Fuse and compile: where possible (auto, the default), or fail (on)");
    command->add_flag_callback(
        "--no-optimize", [&options] { options.optimize = false; },
        "Run the graph as it was imported");
    command->add_option("--seed", arguments_.seed, "For random ops that have none of their own")
        ->type_name("N");
    add_list(command, "--const", options.const_inputs, "INPUT", "Treat this input as a constant");
  }

  const std::map<std::string, Fallback> policies_ = {
      {"warn", Fallback::kWarn}, {"error", Fallback::kError}, {"allow", Fallback::kAllow}};
  const std::map<std::string, DType> precisions_ = {
      {"f32", DType::float32}, {"bf16", DType::bfloat16}, {"f16", DType::float16}};
  CLI::App app_{"Runs tensor programs on whichever device a plugin provides.", "tenon"};
  Arguments arguments_;
  std::vector<std::string> limits_;  // checking one sets it
  std::string fallback_;
  std::string spin_ = "auto";
  std::string tf32_;
  std::string precision_ = "f32";
  std::string jit_ = "auto";
  Command command_ = nullptr;
};

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) { return tenon::cli::CommandLine().run(argc, argv); }
