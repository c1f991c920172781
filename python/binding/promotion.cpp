#include "promotion.hpp"

#include "numpy.hpp"

namespace lanesort::python {

bool holds_every_value(const Type& type, const Type& of) {
  if (of.is_complex() && !type.is_complex()) return false;
  const DType wide = type.real();
  const DType narrow = of.real();
  if (wide == narrow || narrow == DType::boolean) return true;
  if (facts_of(wide).bytes <= facts_of(narrow).bytes) return false;
  return is_float(wide) || is_unsigned_integer(narrow) || (is_signed_integer(narrow) && is_signed_integer(wide));
}

std::optional<Type> common_type(const Type& a, const Type& b) {
  if (numpy::same_type(a, b)) return a;
  if (a.is_time || b.is_time) return std::nullopt;
  if (holds_every_value(a, b)) return a;
  if (holds_every_value(b, a)) return b;
  for (const Type& type : {Type::of(DType::i16), Type::of(DType::i32), Type::of(DType::i64), Type::of(DType::f32),
                           Type::of(DType::f64), Type::complex(16)}) {
    if (holds_every_value(type, a) && holds_every_value(type, b)) return type;
  }
  return std::nullopt;
}

Type default_sum_type(const Operand& terms) {
  if (terms.type.is_complex()) return Type::complex(terms.type.element.bytes);
  const DType type = terms.type.element.type;
  const DType wide = default_integer(terms);
  if (is_float(type) || facts_of(type).bytes > facts_of(wide).bytes || type == DType::u64) return Type::of(type);
  if (!is_unsigned_integer(type) || (terms.library && !nb::cast<bool>(terms.library.attr("unsigned_sums")))) {
    return Type::of(wide);
  }
  return Type::of(wide == DType::i32 ? DType::u32 : DType::u64);
}

}  // namespace lanesort::python
