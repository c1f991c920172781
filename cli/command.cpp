// Turns the command line into a request.
#include "command.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <exception>
#include <functional>
#include <new>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include "api/internal.hpp"
#include "bench/bench.hpp"
#include "files.hpp"
#include "names.hpp"
#include "requests.hpp"
#include "words.hpp"

namespace lanesort::cli {
namespace {

using detail::Operation;

constexpr int failure = 1;
constexpr int wrong_usage = 2;

/// Options with one value all come through here, since each type that CLI11 converts to is slow to compile.
CLI::Option* add_parsed(CLI::App& command, const std::string& flag, const std::string& help,
                        const std::function<void(const std::string&)>& parse) {
  return command.add_option_function<std::string>(flag, parse, help);
}

CLI::Option* add_text(CLI::App& command, const std::string& flag, auto& text, const std::string& help) {
  return add_parsed(command, flag, help, [&text](const std::string& given) { text = given; });
}

template <class T>
CLI::Option* add_number(CLI::App& command, const std::string& flag, T& number, T least, T most,
                        const std::string& help) {
  const auto parse = [=, &number](const std::string& text) {
    const std::optional<T> given = number_in<T>(text);
    if (!given || *given < least || *given > most) {
      throw CLI::ValidationError(flag, fmt::format("'{}' is not a number from {} to {}", text, least, most));
    }
    number = *given;
  };
  return add_parsed(command, flag, help, parse)->type_name("N");
}

template <class T, std::size_t size>
CLI::IsMember is_among(const Names<T, size>& names) {
  std::vector<std::string> words;
  for (const auto& name : names) words.emplace_back(name.first);
  return CLI::IsMember(words);
}

template <class T, std::size_t size>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, T& choice, const Names<T, size>& names,
                        const std::string& help) {
  return add_parsed(command, flag, help, [&](const std::string& word) { choice = look_up(names, word); })
      ->check(is_among(names));
}

std::vector<std::int64_t> parse_shape(const std::string& text) {
  std::vector<std::int64_t> shape;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    end = std::min(text.find(',', at), text.size());
    if (shape.emplace_back(number_in<std::int64_t>(text.substr(at, end - at)).value_or(-1)) < 0) {
      throw CLI::ValidationError("--shape", "'" + text + "' is not a list of sizes below 2^63, such as 1024,1024");
    }
  }
  return shape;
}

std::uint64_t memory_in(const std::string& text) {
  if (const std::optional<std::uint64_t> bytes = detail::parse_memory(text)) return *bytes;
  throw CLI::ValidationError("--memory", "'" + text + "' is not a whole size from 64KiB to 1EiB, such as 512MiB");
}

void add_call_options(CLI::App& command, std::optional<std::string>& device, SortOptions& options) {
  add_text(command, "--device", device, "A name that 'lanesort devices' lists, or auto (the default)");
  add_choice(command, "--algorithm", options.algorithm, algorithm_names, "The sort's algorithm on a GPU");
  const auto set_axis = [&options](const std::string& text) { options.axis = parse_axis(text); };
  add_parsed(command, "--axis", "The last by default; 'all' flattens the array", set_axis)->type_name("K|all");
  command.add_flag("--descending", options.descending, "Sort the largest first; NaNs still go last");
}

void refuse_sort_options_in_scan(Operation operation, const SortOptions& options) {
  if (operation != Operation::inclusive_scan) return;
  if (options.descending) throw CLI::ValidationError("--descending", "a scan has no direction");
  if (!std::holds_alternative<Auto>(options.algorithm)) {
    throw CLI::ValidationError("--algorithm", "a scan takes only 'auto'; the others are sorts");
  }
}

void add_devices(CLI::App& app, DevicesRequest& request) {
  CLI::App& command = *app.add_subcommand("devices", "List the devices that are present");
  command.add_flag("--json", request.json, "Print a JSON list");
  command.add_flag("--check", request.check, "Run a short self-test on each");
  command.callback([&request] { list_devices(request); });
}

void add_file_command(CLI::App& app, const std::string& name, const std::string& help, FileRequest& request) {
  CLI::App& command = *app.add_subcommand(name, help);
  add_text(command, "input", request.input, "The array")->type_name("IN.npy")->required();
  add_text(command, "-o,--output", request.output, "The result; may be the input")->type_name("OUT.npy")->required();
  add_call_options(command, request.device, request.options);
  command.get_option("--device")
      ->description("A name that 'lanesort devices' lists, or auto; by default auto for a large sort, and else cpu");
  add_text(command, "--segments", request.segments, "Treat each [offsets[i], offsets[i + 1]) apart")
      ->type_name("OFFSETS.npy");
  const auto set_memory = [&request](const std::string& text) { request.options.memory = memory_in(text); };
  add_parsed(command, "--memory", "Such as 512MiB; what does not fit goes by the disk", set_memory)->type_name("SIZE");
  command.add_flag("--stats", request.stats, "Print the cost of the call alone, as JSON");
  command.callback([&request, operation = look_up(call_names, name)] {
    request.operation = operation;
    refuse_sort_options_in_scan(operation, request.options);
    if (request.stats && descriptor_named(request.output) == STDOUT_FILENO)
      throw CLI::ValidationError("--stats", "it prints on standard output, so the array cannot go there too");
    process_file(request);
  });
}

void add_explain(CLI::App& app, ExplainRequest& request) {
  CLI::App& command = *app.add_subcommand("explain", "Say how a call would run, and why");
  add_choice(command, "--dtype", request.type, type_names, "The type of the keys")->required();
  const auto set_shape = [&request](const std::string& text) { request.shape = parse_shape(text); };
  add_parsed(command, "--shape", "Sizes, such as 1024,1024", set_shape)->required();
  const auto set_call = [&request](const std::string& name) { request.operation = look_up(call_names, name); };
  add_parsed(command, "--op", "The call; sort by default", set_call)
      ->check(CLI::IsMember(std::vector<std::string>{"sort", "sort_copy", "argsort", "sort_by_key", "scan"}));
  add_call_options(command, request.device, request.options);
  CLI::Option* emit = add_text(command, "--emit", request.dialect, "Write each kernel's source in this language");
  CLI::Option* folder = add_text(command, "-o,--output", request.folder, "Where --emit writes")->type_name("FOLDER");
  emit->check(is_among(dialect_stand_ins))->needs(folder);
  folder->needs(emit);
  command.callback([&request] {
    refuse_sort_options_in_scan(request.operation, request.options);
    explain(request);
  });
}

void add_bench(CLI::App& app, BenchRequest& request) {
  CLI::App& command = *app.add_subcommand("bench", "Time calls and check their results, or compare two runs");
  const auto add_list = [&](const char* flag, std::vector<std::string>& words, const char* help) {
    command.add_option(flag, words, help)->delimiter(',')->type_name("LIST");
  };
  add_list("--op", request.operations,
           "sort (the default), sort_copy, argsort, sort_by_key, top_k, lexsort, searchsorted, scan, exclusive_scan");
  add_list("--dtype", request.types, "Types of keys, such as float32 (the default) or i64");
  add_list("--size", request.sizes, "Lengths, such as 1000,1e6,2^20; 2^10..2^18 doubles");
  command.add_option("--shape", request.shapes, "Shapes, such as 1024,1024 8192x128")->type_name("SHAPE");
  add_list("--axis", request.axes, "Axes of those shapes; the last by default; 'all' flattens");
  add_list("--segment-length", request.segment_lengths, "Cut a 1-D array into segments of this length");
  add_list("-k", request.ks, "Of top_k; 100 by default");
  add_list("--distribution", request.distributions,
           "uniform (the default), normal, few-distinct, zipf, sorted, reversed, nearly-sorted, all-equal, organ-pipe");
  add_list("--algorithm", request.algorithms, "auto (the default), bitonic, merge, radix");
  add_list("--device", request.devices, "Names that 'lanesort devices' lists, or auto (the default)");
  add_list("--threads", request.threads, "On the cpu device; all by default");
  command.add_flag("--descending", request.descending, "Sort the largest first");
  add_number<std::uint64_t>(command, "--seed", request.seed, 0, UINT64_MAX, "Of the inputs; 1 by default");
  add_number(command, "--repeats", request.repeats, 1, 1'000'000, "Time each case this often");
  add_number(command, "--seconds", request.seconds, 0.0, 1e6, "Repeat each case for this long; 0.5 by default");
  add_number(command, "--max-seconds", request.max_seconds, 0.0, 1e6, "Skip or cut short a longer case; 20 by default");
  add_text(command, "-o,--output", request.output, "Also write the results as JSON")->type_name("FILE");
  command.add_flag("--list", request.list, "Print the cases' names, and run nothing");

  CLI::Option* compare = command.add_option("--compare", request.compared, "Compare two JSON files; 1 on a regression");
  compare->expected(2)->type_name("OLD NEW");
  add_number(command, "--tolerance", request.tolerance, 0.0, 1e6, "The least change that counts; 10 percent by default")
      ->needs(compare);
  add_text(command, "--json", request.output, "As -o; with no file, print the JSON, and the table on standard error")
      ->expected(0, 1)
      ->default_str("-")
      ->type_name("[FILE]");
  command.footer(
      "A LIST has commas between its words, and 'all' is every name. With no --op, --dtype, --size, --shape, --axis "
      "or\n"
      "--segment-length, the default suite runs.");
  command.callback([&request, &command, compare] {
    for (const CLI::Option* given : command.parse_order()) {  // `excludes` would say so in every line of the help.
      if (*compare && given != compare && !given->check_lname("tolerance")) {
        throw CLI::ExcludesError("--compare", given->get_name());
      }
    }
    if (request.output) check_suffix(*request.output, ".json");
    bench(request);
  });
}

void add_tune(CLI::App& app, TuneRequest& request) {
  CLI::App& command = *app.add_subcommand("tune", "Find the settings that suit a GPU, and store them for later calls");
  add_text(command, "--device", request.device, "A name that 'lanesort devices' lists, or auto (the default)");
  add_text(command, "-o,--output", request.output, "By default the file that the library reads")->type_name("FILE");
  add_number(command, "--minutes", request.minutes, 0.0, 1440.0, "Stop after this long; 5 by default");
  command.add_flag("--print-rows", request.print_rows, "End with the device's rows as lines for the shipped tables");
  command.callback([&request] {
    if (request.minutes == 0) throw CLI::ValidationError("--minutes", "it must be more than 0");
    if (request.output) check_suffix(*request.output, ".json");
    tune(request);
  });
}

int parse_and_run(int argc, const char* const* argv) {
  DevicesRequest devices;
  FileRequest file;
  ExplainRequest explanation;
  TuneRequest tuning;
  BenchRequest benchmark;
  benchmark.version = LANESORT_VERSION;
  benchmark.command_line.assign(argv, argv + argc);

  CLI::App app("Sorts and scans arrays on any GPU and on the CPU.", "lanesort");
  app.set_version_flag("--version", std::string("lanesort " LANESORT_VERSION));
  app.require_subcommand(0, 1);  // With a least of 1, a misspelt command would not be named in the message.
  add_devices(app, devices);
  add_file_command(app, "sort", "Sort an array, stably", file);
  add_file_command(app, "argsort", "Find the positions that sort an array, stably", file);
  add_file_command(app, "scan", "Find an array's running sums", file);
  add_explain(app, explanation);
  add_bench(app, benchmark);
  add_tune(app, tuning);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrong_usage;
  } catch (const WrongUsage& error) {
    app.exit(CLI::ValidationError(error.what()));
    return wrong_usage;
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return wrong_usage;
  }
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write the output");
  return 0;
}

}  // namespace

int run(int argc, const char* const* argv) noexcept {
  try {
    hold_standard_descriptors();
    detail::show_compile_progress();
    return parse_and_run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("lanesort: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lanesort: %s\n", error.what());
  }
  return failure;
}

}  // namespace lanesort::cli
