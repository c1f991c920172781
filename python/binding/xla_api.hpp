// The part of XLA's C interface for foreign calls (xla/ffi/api/c_api.h) that lanesort uses. It is declared here so that
// the module builds without JAX. tests/python/xla_declarations.cpp compares it with jaxlib's header.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace lanesort::python::xla {

/// The newest version that these declarations have been compared with, and the oldest.
inline constexpr int major_version = 0;
inline constexpr int newest_minor_version = 3;
inline constexpr int oldest_minor_version = 1;

inline constexpr int metadata_extension = 1;
inline constexpr int string_attribute = 4;

enum class ErrorCode : int {
  invalid_argument = 3,
  resource_exhausted = 8,
  unimplemented = 12,
  internal = 13
};  // NOLINT

enum class DataType : int {  // NOLINT(performance-enum-size)
  pred = 1,
  s8 = 2,
  s16 = 3,
  s32 = 4,
  s64 = 5,
  u8 = 6,
  u16 = 7,
  u32 = 8,
  u64 = 9,
  f16 = 10,
  f32 = 11,
  f64 = 12,
  c64 = 15,
  bf16 = 16,
  c128 = 18,
};

struct Status;   // An error. Null is success.
struct Context;  // One run of a program.

struct Extension {
  std::size_t size;
  int type;
  Extension* next;
};

/// The start of most structs.
struct Header {
  std::size_t size;
  Extension* extension = nullptr;
};

struct Version {
  Header header;
  int major;
  int minor;
};

struct Metadata {
  std::size_t size;
  Version version;
  std::uint32_t traits;
};

struct MetadataExtension {
  Extension base;
  Metadata* metadata;
};

struct Buffer {
  Header header;
  DataType type;
  void* data;
  std::int64_t rank;
  const std::int64_t* shape;
};

/// Operands or results.
struct Buffers {
  Header header;
  std::int64_t count;
  const int* kinds;
  const Buffer* const* items;
};

struct Text {
  const char* data;
  std::size_t size;
};

struct Attributes {
  Header header;
  std::int64_t count;
  const int* kinds;
  const Text* const* names;
  const void* const* values;
};

struct CreateError {
  Header header{sizeof(CreateError)};
  const char* message;
  ErrorCode code;
};

struct GetMessage {
  Header header{sizeof(GetMessage)};
  Status* error;
  const char* message = nullptr;
};

struct DestroyError {
  Header header{sizeof(DestroyError)};
  Status* error;
};

struct GetStream {
  Header header{sizeof(GetStream)};
  Context* context;
  void* stream = nullptr;
};

struct Allocate {
  Header header{sizeof(Allocate)};
  Context* context;
  std::size_t bytes;
  std::size_t alignment;
  void* data = nullptr;
};

struct Free {
  Header header{sizeof(Free)};
  Context* context;
  std::size_t bytes;
  void* data;
};

struct GetDevice {
  Header header{sizeof(GetDevice)};
  Context* context;
  std::int32_t ordinal = 0;
};

struct Api {
  Header header;
  Version version;
  const void* internal;
  Status* (*create_error)(CreateError*);
  void (*get_message)(GetMessage*);
  void (*destroy_error)(DestroyError*);
  void* register_handler;
  Status* (*get_stream)(GetStream*);
  std::array<void*, 4> types_and_state;
  Status* (*allocate)(Allocate*);
  Status* (*free)(Free*);
  std::array<void*, 6> threads_futures_and_run;
  Status* (*get_device)(GetDevice*);
};

struct CallFrame {
  Header header;
  const Api* api;
  Context* context;
  int stage;
  Buffers operands;
  Buffers results;
  Attributes attributes;
};

}  // namespace lanesort::python::xla
