// Turns the command line into a request.
#include "command.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <exception>
#include <functional>
#include <new>
#include <optional>
#include <sstream>
#include <string>
#include <system_error>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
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

CLI::Option* add_path(CLI::App& command, const std::string& flag, auto& path, const std::string& help) {
  return add_parsed(command, flag, help, [&path](const std::string& given) { path = path_from(given); });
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

std::vector<std::string> split_list(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, ',');) words.push_back(word);
  return words;
}

std::vector<std::int64_t> parse_shape(const std::string& text) {
  std::vector<std::int64_t> shape;
  for (const std::string& word : split_list(text)) {
    if (shape.emplace_back(number_in<std::int64_t>(word).value_or(-1)) < 0) {
      throw CLI::ValidationError("--shape", "'" + text + "' is not a list of sizes below 2^63, such as 1024,1024");
    }
  }
  return shape;
}

std::uint64_t memory_in(const std::string& text) {
  if (const std::optional<std::uint64_t> bytes = detail::parse_memory(text)) return *bytes;
  throw CLI::ValidationError("--memory", "'" + text + "' is not a whole size from 64KiB to 1EiB, such as 512MiB");
}

void add_axis(CLI::App& command, SortOptions& options, const std::string& help) {
  const auto set_axis = [&options](const std::string& text) { options.axis = parse_axis(text); };
  add_parsed(command, "--axis", help, set_axis)->type_name("K|all");
}

void add_sort_options(CLI::App& command, SortOptions& options) {
  add_choice(command, "--algorithm", options.algorithm, algorithm_names, "The sort's algorithm on a GPU");
  add_axis(command, options, "The last by default; 'all' flattens the array");
  command.add_flag("--descending", options.descending, "Sort the largest first; NaNs still go last");
}

void add_examples(CLI::App& command, const std::vector<std::string_view>& lines) {
  command.footer(fmt::format("Examples:\n  lanesort {}", fmt::join(lines, "\n  lanesort ")));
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
  command.add_flag("--check", request.check, "Test and time each path on each, as a report to paste into a bug report");
  add_text(command, "--device", request.device, "Only this one");
  add_examples(command, {"devices", "devices --check"});
  command.callback([&request] { list_devices(request); });
}

/// With the options that all commands on files have. `run` gets the request once it has been checked.
CLI::App& add_file_command(CLI::App& app, FileCommand kind, const std::string& help, FileRequest& request,
                           const std::function<void()>& run) {
  CLI::App& command = *app.add_subcommand(std::string(name_of(file_command_names, kind)), help);
  add_path(command, "input", request.input, "The array, or IN.npz:NAME")->type_name("IN.npy")->required();
  add_path(command, "-o,--output", request.output, "The result; may be the input")->type_name("OUT.npy")->required();
  add_text(command, "--device", request.device,
           "A name that 'lanesort devices' lists, or auto; by default auto for a large sort, and else cpu");
  command.add_flag("--stats", request.stats, "Print the cost of the call alone, as JSON");
  command.callback([&request, kind, run] {
    request.command = kind;
    const auto is_printed = [](const std::filesystem::path& name) {
      return descriptor_named(name) == os::standard_output;
    };
    if (request.stats && (is_printed(request.output) || (request.second_output && is_printed(*request.second_output))))
      throw CLI::ValidationError("--stats", "it prints on standard output, so the array cannot go there too");
    run();
  });
  return command;
}

void add_segments(CLI::App& command, FileRequest& request) {
  add_path(command, "--segments", request.segments, "Treat each [offsets[i], offsets[i + 1]) apart")
      ->type_name("OFFSETS.npy");
}

void add_memory(CLI::App& command, FileRequest& request) {
  const auto set_memory = [&request](const std::string& text) { request.options.memory = memory_in(text); };
  add_parsed(command, "--memory", "Such as 512MiB; what does not fit goes by the disk", set_memory)->type_name("SIZE");
}

void add_sort(CLI::App& app, FileCommand kind, const std::string& help, FileRequest& request,
              const std::vector<std::string_view>& examples) {
  CLI::App& command = add_file_command(app, kind, help, request, [&request, kind] {
    if (kind == FileCommand::scan) refuse_sort_options_in_scan(Operation::inclusive_scan, request.options);
    process_file(request);
  });
  add_sort_options(command, request.options);
  if (kind == FileCommand::scan) {  // They are parsed only to be refused with the reason.
    for (const char* flag : {"--algorithm", "--descending"}) command.get_option(flag)->group("");
  }
  add_segments(command, request);
  add_memory(command, request);
  add_examples(command, examples);
}

void add_top_k(CLI::App& app, FileRequest& request) {
  CLI::App& command = add_file_command(app, FileCommand::top_k, "Find the k largest elements of each row", request,
                                       [&request] { process_file(request); });
  command.preparse_callback([&request](std::size_t /*arguments*/) { request.options.descending = true; });
  add_number<std::int64_t>(command, "-k", request.k, 0, INT64_MAX, "How many")->required();
  add_path(command, "--indices", request.second_output, "Also write their positions")->type_name("INDICES.npy");
  command.add_flag_callback(
      "--smallest", [&request] { request.options.descending = false; }, "Find the smallest; NaNs still come last");
  command.add_flag("--unsorted", request.unsorted, "Leave them in their input order");
  add_axis(command, request.options, "The last by default; 'all' flattens the array");
  add_segments(command, request);
  add_memory(command, request);
  add_examples(command, {"top-k scores.npy -k 10 -o best.npy --indices where.npy",
                         "top-k graph.npz:weights -k 3 --smallest --segments graph.npz:offsets -o nearest.npy"});
}

void add_unique(CLI::App& app, FileRequest& request) {
  CLI::App& command = add_file_command(app, FileCommand::unique, "Find an array's distinct values", request,
                                       [&request] { summarize_file(request); });
  add_path(command, "--counts", request.second_output, "Also write how often each occurs")->type_name("COUNTS.npy");
  add_examples(command, {"unique labels.npy -o classes.npy --counts sizes.npy"});
}

void add_quantile(CLI::App& app, FileRequest& request) {
  CLI::App& command = add_file_command(app, FileCommand::quantile, "Find a median, or other quantiles", request,
                                       [&request] { summarize_file(request); });
  command.preparse_callback([&request](std::size_t /*arguments*/) { request.options.axis = all_axes; });
  const auto set_q = [&request](const std::string& text) {
    for (const std::string& word : split_list(text)) {
      const double q = request.q.emplace_back(number_in<double>(word).value_or(-1));
      if (q < 0 || q > 1) throw CLI::ValidationError("-q", fmt::format("'{}' is not a number from 0 to 1", word));
    }
    if (request.q.empty()) throw CLI::ValidationError("-q", "the list is empty");
  };
  add_parsed(command, "-q", "From 0 to 1, such as 0.5 or 0.25,0.75", set_q)->type_name("LIST")->required();
  add_choice(command, "--method", request.method, quantile_method_names, "As in NumPy; linear by default");
  command.add_flag("--skip-nan", request.skip_nan, "Leave out NaNs, which otherwise give NaN");
  add_axis(command, request.options, "By default 'all', the whole array");
  add_segments(command, request);
  add_examples(command, {"quantile delays.npy -q 0.5 -o median.npy",
                         "quantile weather.npy -q 0.05,0.5,0.95 --axis 0 --skip-nan -o bands.npy"});
}

void add_explain(CLI::App& app, ExplainRequest& request) {
  CLI::App& command = *app.add_subcommand("explain", "Say how a call would run, and why");
  add_choice(command, "--dtype", request.type, type_names, "The type of the keys")->required();
  const auto set_shape = [&request](const std::string& text) { request.shape = parse_shape(text); };
  add_parsed(command, "--shape", "Sizes, such as 1024,1024", set_shape)->required();
  std::vector<std::string> calls{"quantile"};
  for (const auto& name : call_names) calls.emplace_back(name.first);
  const auto set_call = [&request](const std::string& name) {
    request.is_quantile = name == "quantile";
    if (!request.is_quantile) request.operation = look_up(call_names, name);
  };
  add_parsed(command, "--op", "The call; sort by default", set_call)->check(CLI::IsMember(calls));
  add_number<std::int64_t>(command, "-k", request.k, 0, INT64_MAX, "Of top_k; 100 by default");
  const auto set_out_type = [&request](const std::string& name) { request.out_type = look_up(type_names, name); };
  add_parsed(command, "--out-dtype", "The type of indices, values or sums", set_out_type)->check(is_among(type_names));
  command.add_flag("--count", request.counted,
                   "Plan for any length up to the shape's, given by a uint32 on the device");
  add_text(command, "--device", request.device, "A name that 'lanesort devices' lists, or auto (the default)");
  add_sort_options(command, request.options);
  add_examples(command, {"explain --dtype float32 --shape 1024,1024 --op argsort --device sim:nvidia",
                         "explain --dtype uint32 --shape 16777216 --emit cuda -o kernels",
                         "explain --dtype float32 --shape 1000000 --op sort_by_key --count --emit wgsl -o plan"});
  CLI::Option* emit = add_text(command, "--emit", request.dialect,
                               "Write each kernel's source in this language, and for wgsl and glsl plan.json");
  CLI::Option* folder = add_path(command, "-o,--output", request.folder, "Where --emit writes")->type_name("FOLDER");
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
           "Such as sort (the default), argsort, top_k or scan; --op all --list names the rest");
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
  add_path(command, "-o,--output", request.output, "Also write the results as JSON")->type_name("FILE");
  command.add_flag("--list", request.list, "Print the cases' names, and run nothing");

  CLI::Option* compare = command.add_option("--compare", request.compared, "Compare two JSON files; 1 on a regression");
  compare->expected(2)->type_name("OLD NEW");
  add_number(command, "--tolerance", request.tolerance, 0.0, 1e6, "The least change that counts; 10 percent by default")
      ->needs(compare);
  add_path(command, "--json", request.output, "As -o; with no file, print the JSON, and the table on standard error")
      ->expected(0, 1)
      ->default_str("-")
      ->type_name("[FILE]");
  command.footer(
      "A LIST has commas between its words, and 'all' is every name. With no --op, --dtype, --size, --shape, --axis "
      "or\n"
      "--segment-length, the default suite runs.\n\n"
      "Examples:\n  lanesort bench --op sort,argsort --dtype uint32 --size 2^10..2^20 -o new.json\n"
      "  lanesort bench --compare old.json new.json");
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
  add_path(command, "-o,--output", request.output, "By default the file that the library reads")->type_name("FILE");
  add_number(command, "--minutes", request.minutes, 0.0, 1440.0, "Stop after this long; 5 by default");
  command.add_flag("--print-rows", request.print_rows, "End with the device's rows as lines for the shipped tables");
  add_examples(command, {"tune --device cuda:0 --minutes 10"});
  command.callback([&request] {
    if (request.minutes == 0) throw CLI::ValidationError("--minutes", "it must be more than 0");
    if (request.output) check_suffix(*request.output, ".json");
    tune(request);
  });
}

void check_command_name(const CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (word.starts_with('-') || std::ranges::count(names, word) != 0) return;
  throw WrongUsage(fmt::format("unknown subcommand {:?}; the subcommands are {}", word, fmt::join(names, ", ")));
}

/// Unlike `fputs`, fmt shows UTF-8 rightly on a Windows console.
void report(const std::exception& error) noexcept try {
  fmt::print(stderr, "lanesort: {}\n", error.what());
} catch (const std::exception&) {
  std::fprintf(stderr, "lanesort: %s\n", error.what());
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
  app.require_subcommand(0, 1);
  add_devices(app, devices);
  add_sort(app, FileCommand::sort, "Sort an array, stably", file,
           {"sort keys.npy -o sorted.npy", "sort huge.npy -o huge.npy --memory 2GiB",
            "sort flights.npz:departure -o times.npy"});
  add_sort(app, FileCommand::argsort, "Find the positions that sort an array, stably", file,
           {"argsort table.npy -o order.npy --axis 0 --descending"});
  add_sort(app, FileCommand::scan, "Find an array's running sums", file, {"scan counts.npy -o ends.npy"});
  add_top_k(app, file);
  add_unique(app, file);
  add_quantile(app, file);
  add_explain(app, explanation);
  add_bench(app, benchmark);
  add_tune(app, tuning);
  add_examples(app, {"sort keys.npy -o sorted.npy", "top-k scores.npy -k 10 -o best.npy", "sort --help"});

  try {
    if (argc > 1) check_command_name(app, argv[1]);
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
    os::prepare_standard_streams();
    detail::show_compile_progress();
    return parse_and_run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("lanesort: out of memory\n", stderr);
  } catch (const std::exception& error) {
    report(error);
  }
  return failure;
}

}  // namespace lanesort::cli
