// What the binding declares of XLA's interface, against jaxlib's header. test_jax.py compiles it.
#include <xla/ffi/api/c_api.h>

#include "xla_api.hpp"

namespace lanesort::python::xla {

#define SAME_FIELD(Ours, ours, Theirs, theirs)                                \
  static_assert(offsetof(Ours, ours) == offsetof(XLA_FFI_##Theirs, theirs) && \
                sizeof(Ours::ours) == sizeof(XLA_FFI_##Theirs::theirs))
// XLA checks the size of a struct that we fill in.
#define WHOLE(Ours, Theirs) static_assert(sizeof(Ours) == sizeof(XLA_FFI_##Theirs))
#define SAME_VALUE(ours, theirs) static_assert(static_cast<int>(ours) == XLA_FFI_##theirs)

static_assert(major_version == XLA_FFI_API_MAJOR && oldest_minor_version <= XLA_FFI_API_MINOR);
SAME_VALUE(metadata_extension, Extension_Metadata);
SAME_VALUE(string_attribute, AttrType_STRING);
SAME_VALUE(ErrorCode::invalid_argument, Error_Code_INVALID_ARGUMENT);
SAME_VALUE(ErrorCode::resource_exhausted, Error_Code_RESOURCE_EXHAUSTED);
SAME_VALUE(ErrorCode::unimplemented, Error_Code_UNIMPLEMENTED);
SAME_VALUE(ErrorCode::internal, Error_Code_INTERNAL);
SAME_VALUE(DataType::pred, DataType_PRED);
SAME_VALUE(DataType::s8, DataType_S8);
SAME_VALUE(DataType::s16, DataType_S16);
SAME_VALUE(DataType::s32, DataType_S32);
SAME_VALUE(DataType::s64, DataType_S64);
SAME_VALUE(DataType::u8, DataType_U8);
SAME_VALUE(DataType::u16, DataType_U16);
SAME_VALUE(DataType::u32, DataType_U32);
SAME_VALUE(DataType::u64, DataType_U64);
SAME_VALUE(DataType::f16, DataType_F16);
SAME_VALUE(DataType::bf16, DataType_BF16);
SAME_VALUE(DataType::f32, DataType_F32);
SAME_VALUE(DataType::f64, DataType_F64);
SAME_VALUE(DataType::c64, DataType_C64);
SAME_VALUE(DataType::c128, DataType_C128);

WHOLE(Extension, Extension_Base);
SAME_FIELD(Extension, size, Extension_Base, struct_size);
SAME_FIELD(Extension, type, Extension_Base, type);
SAME_FIELD(Extension, next, Extension_Base, next);

SAME_FIELD(Header, size, CallFrame, struct_size);
SAME_FIELD(Header, extension, CallFrame, extension_start);

WHOLE(Version, Api_Version);
SAME_FIELD(Version, major, Api_Version, major_version);
SAME_FIELD(Version, minor, Api_Version, minor_version);

SAME_FIELD(Metadata, version, Metadata, api_version);
SAME_FIELD(Metadata, traits, Metadata, traits);

SAME_FIELD(MetadataExtension, metadata, Metadata_Extension, metadata);

SAME_FIELD(Buffer, type, Buffer, dtype);
SAME_FIELD(Buffer, data, Buffer, data);
SAME_FIELD(Buffer, rank, Buffer, rank);
SAME_FIELD(Buffer, shape, Buffer, dims);

WHOLE(Buffers, Args);
SAME_FIELD(Buffers, count, Args, size);
SAME_FIELD(Buffers, items, Args, args);

WHOLE(Buffers, Rets);
SAME_FIELD(Buffers, count, Rets, size);
SAME_FIELD(Buffers, items, Rets, rets);

SAME_FIELD(Text, data, ByteSpan, ptr);
SAME_FIELD(Text, size, ByteSpan, len);

WHOLE(Attributes, Attrs);
SAME_FIELD(Attributes, count, Attrs, size);
SAME_FIELD(Attributes, kinds, Attrs, types);
SAME_FIELD(Attributes, names, Attrs, names);
SAME_FIELD(Attributes, values, Attrs, attrs);

WHOLE(CreateError, Error_Create_Args);
SAME_FIELD(CreateError, message, Error_Create_Args, message);
SAME_FIELD(CreateError, code, Error_Create_Args, errc);

WHOLE(GetMessage, Error_GetMessage_Args);
SAME_FIELD(GetMessage, error, Error_GetMessage_Args, error);
SAME_FIELD(GetMessage, message, Error_GetMessage_Args, message);

WHOLE(DestroyError, Error_Destroy_Args);
SAME_FIELD(DestroyError, error, Error_Destroy_Args, error);

WHOLE(GetStream, Stream_Get_Args);
SAME_FIELD(GetStream, context, Stream_Get_Args, ctx);
SAME_FIELD(GetStream, stream, Stream_Get_Args, stream);

WHOLE(Allocate, DeviceMemory_Allocate_Args);
SAME_FIELD(Allocate, context, DeviceMemory_Allocate_Args, ctx);
SAME_FIELD(Allocate, bytes, DeviceMemory_Allocate_Args, size);
SAME_FIELD(Allocate, alignment, DeviceMemory_Allocate_Args, alignment);
SAME_FIELD(Allocate, data, DeviceMemory_Allocate_Args, data);

WHOLE(Free, DeviceMemory_Free_Args);
SAME_FIELD(Free, context, DeviceMemory_Free_Args, ctx);
SAME_FIELD(Free, bytes, DeviceMemory_Free_Args, size);
SAME_FIELD(Free, data, DeviceMemory_Free_Args, data);

WHOLE(GetDevice, DeviceOrdinal_Get_Args);
SAME_FIELD(GetDevice, context, DeviceOrdinal_Get_Args, ctx);
SAME_FIELD(GetDevice, ordinal, DeviceOrdinal_Get_Args, device_ordinal);

SAME_FIELD(Api, version, Api, api_version);
SAME_FIELD(Api, create_error, Api, XLA_FFI_Error_Create);
SAME_FIELD(Api, get_message, Api, XLA_FFI_Error_GetMessage);
SAME_FIELD(Api, destroy_error, Api, XLA_FFI_Error_Destroy);
SAME_FIELD(Api, get_stream, Api, XLA_FFI_Stream_Get);
SAME_FIELD(Api, allocate, Api, XLA_FFI_DeviceMemory_Allocate);
SAME_FIELD(Api, free, Api, XLA_FFI_DeviceMemory_Free);
SAME_FIELD(Api, get_device, Api, XLA_FFI_DeviceOrdinal_Get);

SAME_FIELD(CallFrame, api, CallFrame, api);
SAME_FIELD(CallFrame, context, CallFrame, ctx);
SAME_FIELD(CallFrame, operands, CallFrame, args);
SAME_FIELD(CallFrame, results, CallFrame, rets);
SAME_FIELD(CallFrame, attributes, CallFrame, attrs);

}  // namespace lanesort::python::xla
