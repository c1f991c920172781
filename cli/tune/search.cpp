// The search: which candidate to time next, and whether to keep it.
#include "search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "../measure/statistics.hpp"

namespace lanesort::cli {
namespace {

// In a contest, a challenger's rows are timed against the holder's, which are the best so far.
constexpr int max_reach = 4;
constexpr double share_of_a_visit = 0.1;    // Of the budget, so that a step that is slow to compile leaves some.
constexpr double share_of_headlines = 0.5;  // Their first visits share this equally.
constexpr double share_of_a_contest = 0.2;  // A step whose probes take longer than this to judge is left out.
constexpr double hopeless = 1.5;            // Times the holder's time on any one probe.
constexpr double least_gain = 1.03;
constexpr int rounds_to_lose = 3;
constexpr int rounds_to_win = 7;
constexpr int max_rounds = 15;

struct OutOfTime {};

class Search {
 public:
  Search(const DeviceFacts& facts, Tuning start, double seconds, Meter& meter)
      : facts_(facts), outcome_{std::move(start)}, deadline_(seconds), meter_(meter) {}

  Outcome run(std::span<const Step> steps) {
    try {
      const auto headlines = steps.first(std::ranges::find(steps, false, &Step::is_headline) - steps.begin());
      for (std::size_t i = 0; i < headlines.size(); ++i) {
        visit(steps.subspan(i), 1,
              std::min(share_of_headlines / static_cast<double>(headlines.size()), share_of_a_visit));
      }
      for (int reach = 1; !outcome_.finished; reach = std::min(reach + 1, max_reach)) {
        const int tried_before = outcome_.tried;
        for (std::size_t i = 0; i < steps.size(); ++i) visit(steps.subspan(i), reach, share_of_a_visit);
        outcome_.finished = reach == max_reach && outcome_.tried == tried_before;
      }
    } catch (const OutOfTime&) {
      return outcome_;
    }
    outcome_.finished = too_slow_.empty();
    return outcome_;
  }

 private:
  /// Moves each field of the first of `steps` in turn, for as long as that gains and its `share` of the time lasts.
  void visit(std::span<const Step> steps, int reach, double share) {
    const Step& step = steps.front();
    const double end = meter_.now() + share * deadline_;
    for (const tuning::Field& field : step.table->fields) {
      while (const std::optional<Candidate> candidate = next_candidate(step, field, reach)) {
        compile_ahead(steps, *candidate, reach);
        try_candidate(step, *candidate);
        if (meter_.now() > end) return;
      }
    }
  }

  /// Compiles `first` together with the candidates that will follow it if none wins, one for each core. A batch then
  /// takes about as long as one candidate would, so little is lost if a winner makes the rest obsolete.
  void compile_ahead(std::span<const Step> steps, const Candidate& first, int reach) {
    if (!compiled_.emplace(steps.data(), first.key).second) return;
    stop_before_a_late_compile();
    const Tuning& holder = outcome_.tuning;
    std::vector<Upcoming> batch{{first.probes, holder}, {first.probes, holder.with(first.row)}};
    const auto is_full = [&] { return batch.size() > meter_.compilers(); };
    for (const Step& step : steps) {
      if (is_full() || too_slow_.contains(&step)) continue;
      for (const tuning::Field& field : step.table->fields) {
        for (const Candidate& next : step.neighbours(field, reach, facts_, holder)) {
          if (is_full() || seen_.contains({&step, next.key}) || !compiled_.emplace(&step, next.key).second) continue;
          batch.push_back({next.probes, holder.with(next.row)});
          batch[0].probes.insert(batch[0].probes.end(), next.probes.begin(), next.probes.end());
        }
      }
    }
    const double start = meter_.now();
    meter_.working(steps.front());
    meter_.compile(batch);
    longest_wait_ = std::max(longest_wait_, meter_.now() - start);
  }

  /// A compile cannot be interrupted, so none is started that may end past the deadline.
  void stop_before_a_late_compile() {
    if (meter_.now() + longest_wait_ >= deadline_) throw OutOfTime{};
  }

  std::optional<Candidate> next_candidate(const Step& step, const tuning::Field& field, int reach) {
    if (too_slow_.contains(&step)) return std::nullopt;
    seen_.emplace(&step, step.plans(facts_, outcome_.tuning));
    for (Candidate& candidate : step.neighbours(field, reach, facts_, outcome_.tuning)) {
      if (seen_.emplace(&step, candidate.key).second) return std::move(candidate);
    }
    return std::nullopt;
  }

  void try_candidate(const Step& step, const Candidate& candidate) {
    stop_before_a_late_compile();
    const Tuning challenger = outcome_.tuning.with(candidate.row);
    std::optional<double> speedup;
    try {
      speedup = contest(step, candidate.probes, challenger);
    } catch (const Error& error) {
      // The holder may fail only because the probe is too large for the memory that other programs leave.
      if (!timing_challenger_ && dynamic_cast<const OutOfMemory*>(&error) == nullptr) throw;
      meter_.failed(step, candidate, error);
    }
    ++outcome_.tried;
    if (!speedup) return;
    outcome_.tuning = challenger;
    ++outcome_.kept;
    meter_.kept(step, candidate, *speedup);
  }

  /// How many times as fast the challenger is, if that is beyond the noise.
  std::optional<double> contest(const Step& step, const std::vector<Probe>& probes, const Tuning& challenger) {
    const auto time = [&](const Probe& probe, bool challenges) {
      timing_challenger_ = challenges;
      return time_under(step, probe, challenges ? challenger : outcome_.tuning);
    };
    // The first run of each compiles. A challenger that is far behind on a cheap probe skips the dearer ones.
    for (const Probe& probe : probes) {
      const double first_held = time(probe, false);
      const double held = std::min(first_held, time(probe, false));
      if (2 * rounds_to_win * held > share_of_a_contest * deadline_) {
        too_slow_.insert(&step);
        return std::nullopt;
      }
      bool close = false;
      for (int chance = 0; chance < 3 && !close; ++chance) close = time(probe, true) <= hopeless * held;
      if (!close) return std::nullopt;
    }

    std::array<std::vector<double>, 2> scores;  // Of the holder and the challenger: geometric means over the probes.
    for (int round = 1; round <= max_rounds; ++round) {
      for (std::vector<double>& own : scores) own.push_back(1);
      for (const Probe& probe : probes) {
        for (const bool challenges : {round % 2 == 1, round % 2 == 0}) {
          scores[challenges].back() *= std::pow(time(probe, challenges), 1.0 / static_cast<double>(probes.size()));
        }
      }
      const Statistics held = statistics_of(scores[0]);
      const Statistics challenged = statistics_of(scores[1]);
      const double speedup = held.median / challenged.median;
      if (round >= rounds_to_lose && speedup <= least_gain) break;
      if (round >= rounds_to_win && faster_beyond_noise(challenged, held)) return speedup;
    }
    return std::nullopt;
  }

  double time_under(const Step& step, const Probe& probe, const Tuning& tuning) {
    const double start = meter_.now();
    if (start >= deadline_) throw OutOfTime{};
    meter_.working(step);
    const double seconds = meter_.time(probe, tuning);
    longest_wait_ = std::max(longest_wait_, meter_.now() - start);
    return seconds;
  }

  const DeviceFacts& facts_;
  Outcome outcome_;
  const double deadline_;
  Meter& meter_;
  std::set<std::pair<const Step*, std::string>> seen_;
  std::set<std::pair<const Step*, std::string>> compiled_;
  std::set<const Step*> too_slow_;
  double longest_wait_ = 0;  // For a timing, or for a batch of compiles.
  bool timing_challenger_ = false;
};

}  // namespace

Outcome search(std::span<const Step> steps, const DeviceFacts& facts, Tuning start, double seconds, Meter& meter) {
  return Search(facts, std::move(start), seconds, meter).run(steps);
}

}  // namespace lanesort::cli
