// A stable sort makes each group a run.
#include "composed/glue.hpp"

namespace lanesort::composed {

Reduced reduce_by_key(Steps& steps, const ArrayRef& keys, const ArrayRef& values, Element result, Reduction reduction) {
  const Shape flat{keys.size()};
  const auto flat_copy = [&](const ArrayRef& array) {
    ArrayRef copy = steps.temporary(array.element, flat);
    steps.copy(array, detail::reshape(copy, array.shape));
    return copy;
  };
  const ArrayRef sorted = flat_copy(keys);
  const ArrayRef terms = flat_copy(values);
  steps.execute({.operation = Operation::sort_by_key}, {sorted, terms});

  Reduced reduced{steps.temporary(keys.element, flat), steps.temporary(result, flat),
                  steps.temporary(element_for(DType::i64), {1})};
  const auto reduce = [&](const ArrayRef& from, const ArrayRef& to) {
    steps.execute({.operation = Operation::reduce_by_key, .reduction = reduction},
                  {sorted, from, reduced.keys, to, reduced.total});
  };
  if (is_complex(values)) {
    for (const int part : {0, 1}) reduce(part_of(terms, part), part_of(reduced.results, part));
  } else {
    reduce(terms, reduced.results);
  }
  return reduced;
}

}  // namespace lanesort::composed
