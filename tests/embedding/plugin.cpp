#include "plugin.hpp"

namespace plugin {

lanesort::Device open(const char* name) { return lanesort::Device::open(name); }

lanesort::Array<std::uint32_t> order_of(const lanesort::Array<float>& keys, const lanesort::Device& device) {
  lanesort::Array<std::uint32_t> order(device, {keys.size()});
  lanesort::argsort(keys, order);
  return order;
}

}  // namespace plugin
