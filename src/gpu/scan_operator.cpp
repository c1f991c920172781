#include "gpu/scan_operator.hpp"

#include <algorithm>
#include <cstring>

#include "gpu/order.hpp"
#include "gpu/scan_convert.hpp"

namespace lanesort::gpu {

ScanOperator ScanOperation::bind(Binder& binder) const {
  const Element out = problem.out.element;
  ScanOperator result;
  result.form_ = binder.setting(ScanOperator::Form{problem.in.element.type, out.type, accumulator_for(out).type,
                                                   problem.operation == Operation::exclusive_scan, marked,
                                                   static_cast<bool>(problem.segments)});
  result.term_words_ = binder.setting(term_words());
  result.callable_ = problem.callable != nullptr ? traced : nullptr;
  result.arguments_ = bind_callable(binder, problem.callable, traced);
  for (std::size_t byte = 0; byte < problem.init.size(); byte += 4) {
    std::uint32_t word = 0;
    std::memcpy(&word, &problem.init[byte], std::min<std::size_t>(problem.init.size() - byte, 4));
    const U32 argument = binder.scalar(word);
    if (binder.tracing()) result.init_.push_back(argument);
  }
  return result;
}

Words ScanOperator::apply(Words left, Words right) const {
  left.resize(term_words_);
  right.resize(term_words_);
  if (callable_ == nullptr) return add(left, right, form_.sum);
  left.insert(left.end(), right.begin(), right.end());
  left.insert(left.end(), arguments_.begin(), arguments_.end());
  return ir::call(callable_->function, left);
}

Words ScanOperator::term(const Words& element, U32 mark) const {
  Words own = convert(convert(element, form_.in, form_.out), form_.out, form_.sum);
  if (!form_.exclusive) return own;
  return select(mark != 0, apply(convert(init_, form_.out, form_.sum), own), own);
}

Words ScanOperator::start(Words term, U32 mark) const {
  if (form_.marked) term.push_back(mark);
  return term;
}

Words ScanOperator::extend(const Words& before, const Words& term, U32 mark) const {
  return form_.marked ? combine(before, start(term, mark)) : select(mark != 0, term, apply(before, term));
}

Words ScanOperator::combine(const Words& left, const Words& right) const {
  Words joined = apply(left, right);
  if (!form_.marked) return joined;
  joined.push_back(left.back());
  return select(right.back() != 0, right, joined);
}

Words ScanOperator::result(const Words& before, const Words& term, U32 mark, const Words& after) const {
  const Bool in_gap = form_.has_gaps ? after.back() == gap_mark : Bool(false);
  const Words value = form_.exclusive ? select(mark != 0 || in_gap, convert(init_, form_.out, form_.sum), before)
                                      : select(in_gap, term, after);
  return convert(value, form_.sum, form_.out);
}

}  // namespace lanesort::gpu
