#include "api/bad_input_reports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string_view>
#include <vector>

#include <lanesort/error.hpp>

#include "core/shortage.hpp"

namespace lanesort::detail {
namespace {

/// In the order of `BadInput`.
constexpr std::array<std::string_view, BadInputCounts().size()> findings{
    "a segment that runs backwards",
    "a segment that is out of range for its array",
    "a segment that overlaps another",
    "a sorter with a position that is out of range",
    "a sorter that repeats a position, and so is not an argsort",
    "an index that is out of range for its axis",
    "a rank that is out of range for its axis",
};

thread_local int postponements = 0;

}  // namespace

BadInputReports::Postponement::Postponement() { ++postponements; }
BadInputReports::Postponement::~Postponement() { --postponements; }

std::optional<Buffer> BadInputReports::counts() {
  const std::lock_guard lock(mutex_);
  if (!status_) status_ = backend_.make_status_words();
  return status_ ? std::optional(status_->buffer()) : std::nullopt;
}

void BadInputReports::follow(QueueHandle queue) {
  const std::lock_guard lock(mutex_);
  unread_ = true;
  status_->follow(queue);
}

void BadInputReports::raise(bool waited) {
  if (!unread_ || postponements > 0) return;
  changing_data([&] {
    const std::lock_guard lock(mutex_);
    const bool ended = status_->has_ended();
    if (!ended && !waited) return;
    const BadInputCounts counts = status_->read();
    if (counts == reported_) {
      unread_ = !ended;
      return;
    }
    std::vector<std::string_view> found;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      if (counts[i] != reported_[i]) found.push_back(findings[i]);
    }
    const InvalidArgument error(fmt::format(
        "an earlier call on {} was given {}, in device memory. What it would have changed in place is as it was, and "
        "its other results are not valid",
        backend_.facts().name, fmt::join(found, "; and ")));
    reported_ = counts;  // Only now, so that a shortage of memory cannot lose the report.
    throw InvalidArgument(error);
  });
}

}  // namespace lanesort::detail
