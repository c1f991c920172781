#include "mpi/team.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <new>
#include <string>

#include <lanesort/error.hpp>

namespace lanesort::mpi {
namespace {

/// An exception as bytes. Making one allocates nothing, since the cause may be a lack of memory.
struct Failure {
  enum class Kind : std::uint8_t { invalid_argument, unsupported, out_of_memory, device, other };

  Failure() = default;
  Failure(Kind kind, std::string_view message) : kind(kind) { message.copy(text.data(), text.size() - 1); }

  Kind kind = Kind::other;
  std::array<char, 2048> text{};
};

Failure failure_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const InvalidArgument& cause) {
    return {Failure::Kind::invalid_argument, cause.what()};
  } catch (const Unsupported& cause) {
    return {Failure::Kind::unsupported, cause.what()};
  } catch (const OutOfMemory& cause) {
    return {Failure::Kind::out_of_memory, cause.what()};
  } catch (const std::bad_alloc&) {
    return {Failure::Kind::out_of_memory, "the host is out of memory"};
  } catch (const DeviceError& cause) {
    return {Failure::Kind::device, cause.what()};
  } catch (const std::exception& cause) {
    return {Failure::Kind::other, cause.what()};
  } catch (...) {
    return {Failure::Kind::other, "an exception of unknown type"};
  }
}

/// Reports an error that this rank cannot pass to the others, which may be waiting for it. It goes to the
/// communicator's error handler, as it would in one of MPI's own collectives.
[[noreturn]] void fail_locally(MPI_Comm communicator, int code, const std::string& message) {
  if (communicator == MPI_COMM_NULL) communicator = MPI_COMM_WORLD;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(communicator, &handler);
  if (handler == MPI_ERRORS_ARE_FATAL) std::fprintf(stderr, "lanesort: %s\n", message.c_str());
  MPI_Errhandler_free(&handler);
  MPI_Comm_call_errhandler(communicator, code);
  throw InvalidArgument(message);
}

}  // namespace

Team::Team(MPI_Comm communicator, std::string_view call) : call_(call) {
  const auto message = [&](std::string_view why) { return fmt::format("{}: {}", call, why); };
  // Only the caller's own error handler can let these calls return a failure.
  const auto check = [&](int code, std::string_view function) {
    if (code == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_string(code, text.data(), &length);
    throw DeviceError(fmt::format("{}: {} failed: {}", call, function, text.data()));
  };
  const auto holds = [](int (*query)(int*)) {
    int flag = 0;
    query(&flag);
    return flag != 0;
  };

  // Any thread may ask these four, and the first two at any time.
  if (!holds(MPI_Initialized)) throw InvalidArgument(message("MPI is not initialised: call MPI_Init_thread first"));
  if (holds(MPI_Finalized)) throw InvalidArgument(message("MPI has been finalised"));
  MPI_Query_thread(&thread_level_);
  if (thread_level_ < MPI_THREAD_SERIALIZED && !holds(MPI_Is_thread_main)) {
    // Strictly, this thread may not call the handler either. But that sends no message, and the alternative is a hang.
    fail_locally(communicator, MPI_ERR_OTHER,
                 message("below MPI_THREAD_SERIALIZED, only the thread that initialised MPI may call it"));
  }

  if (communicator == MPI_COMM_NULL) fail_locally(communicator, MPI_ERR_COMM, message("communicator is MPI_COMM_NULL"));
  int is_inter = 0;
  check(MPI_Comm_test_inter(communicator, &is_inter), "MPI_Comm_test_inter");
  if (is_inter != 0) {
    fail_locally(communicator, MPI_ERR_COMM,
                 message("communicator is an inter-communicator: join its groups with MPI_Intercomm_merge"));
  }

  check(MPI_Comm_dup(communicator, &communicator_), "MPI_Comm_dup");
  MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(communicator_, &rank_);
  MPI_Comm_size(communicator_, &size_);
}

// Freeing is collective, and all ranks come here at the same point, whether they return or throw.
Team::~Team() { MPI_Comm_free(&communicator_); }

void Team::share(const std::exception_ptr& error, Data data) const {
  int failed = error ? rank_ : size_;
  MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MIN, communicator_);
  if (failed == size_) return;

  Failure failure = failed == rank_ ? failure_of(error) : Failure();
  MPI_Bcast(&failure, sizeof(failure), MPI_BYTE, failed, communicator_);
  const std::string message = fmt::format("{}: rank {}: {}", call_, failed, failure.text.data());
  switch (data == Data::touched ? Failure::Kind::device : failure.kind) {
    case Failure::Kind::invalid_argument:
      throw InvalidArgument(message);
    case Failure::Kind::unsupported:
      throw Unsupported(message);
    case Failure::Kind::out_of_memory:
      throw OutOfMemory(message);
    case Failure::Kind::device:
      throw DeviceError(message);
    case Failure::Kind::other:
      throw Error(message);
  }
}

}  // namespace lanesort::mpi
