// The steps of a sort across ranks. Whatever can throw runs in `Team::together`, and whatever communicates cannot
// throw.

#include "mpi/sort.hpp"

#include <fmt/format.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "mpi/exchange.hpp"
#include "mpi/local_array.hpp"
#include "mpi/splitters.hpp"
#include "mpi/team.hpp"

namespace lanesort::mpi {
namespace {

/// What all ranks must have in common.
struct SharedArguments {
  Element key;
  Element value;  // Has 0 bytes for keys alone.
  KeyOrder order;
};

/// The arguments as text, so that one comparison both finds a difference and names it.
std::array<std::string, 7> to_words(const SharedArguments& arguments) {
  constexpr std::array nans = {"last", "largest", "by_sign"};
  const KeyOrder& order = arguments.order;
  std::string values =
      arguments.value.bytes == 0 ? "no values" : fmt::format("values of {}", facts_of(arguments.value.type).name);
  if (arguments.value.bytes != 0 && arguments.value.type == DType::opaque)
    values += fmt::format(" of {} bytes", arguments.value.bytes);
  return {fmt::format("keys of {}", facts_of(arguments.key.type).name),
          values,
          fmt::format("descending = {}", order.descending),
          fmt::format("stable = {}", order.stable),
          fmt::format("nans = {}", nans.at(static_cast<std::size_t>(order.nans))),
          fmt::format("signed_zeros = {}", order.signed_zeros),
          order.end_bit == 0 ? "all bits" : fmt::format("bits [{}, {})", order.begin_bit, order.end_bit)};
}

void check_agreement(const SharedArguments& own, const SharedArguments& first) {
  const auto ours = to_words(own);
  const auto theirs = to_words(first);
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (ours[i] != theirs[i]) throw InvalidArgument(fmt::format("it has {}, but rank 0 has {}", ours[i], theirs[i]));
  }
}

}  // namespace

void execute(MPI_Comm communicator, const detail::Call& call, const SortOptions& options, std::size_t message_bytes,
             const std::exception_ptr& error) {
  const bool has_values = call.operation == Operation::sort_by_key;
  const Team team(communicator, has_values ? "mpi::sort_by_key" : "mpi::sort");
  std::optional<LocalArray> local;
  std::optional<Splitters> splitters;
  std::optional<Exchange> exchange;
  std::vector<std::uint64_t> counts;
  team.together(Data::untouched, [&] {
    if (error) std::rethrow_exception(error);
    local.emplace(team, call, options);
    splitters.emplace(team);
    exchange.emplace(team, local->records(), local->spare(), message_bytes);
    counts.resize(team.size());
  });
  if (team.size() == 1) return team.together(Data::touched, [&] { local->sort(); });

  const SharedArguments arguments = {call.arrays[0].element, has_values ? call.arrays[1].element : Element{},
                                     local->order()};
  SharedArguments first = arguments;
  MPI_Bcast(&first, sizeof(first), MPI_BYTE, 0, team.communicator());
  team.together(Data::untouched, [&] { check_agreement(arguments, first); });
  const std::uint64_t count = local->records().size;
  MPI_Allgather(&count, 1, MPI_UINT64_T, counts.data(), 1, MPI_UINT64_T, team.communicator());

  team.together(Data::touched, [&] {
    local->sort();
    local->fetch();
  });
  const int code_bits = cpu::KeyFormat(arguments.key.type, arguments.order).code_bits;
  exchange->transfer(splitters->find(local->merger(), code_bits, local->records().run(), counts));
  team.together(Data::touched, [&] {
    exchange->merge(local->merger(), local->threads(), local->merge_scratch());
    local->store();
  });
}

}  // namespace lanesort::mpi

void lanesort::detail::execute_on_ranks(MPI_Comm communicator, const Call& call, const SortOptions& options,
                                        const std::exception_ptr& error) {
  mpi::execute(communicator, call, options, mpi::most_message_bytes, error);
}
