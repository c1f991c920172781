// A program and its plugin, which both link lanesort.
#include <gmock/gmock.h>

#include <vector>

#include "plugin.hpp"

namespace {

namespace ls = lanesort;
using testing::ElementsAre;

ls::Array<float> keys_on(const ls::Device& device) { return ls::to_device(device, std::vector<float>{3, -1, 2}); }

TEST(Plugin, WorksOnADeviceThatItsHostOpened) {
  const ls::Device device = ls::Device::open("sim:nvidia");
  EXPECT_THAT(ls::to_host(plugin::order_of(keys_on(device), device)), ElementsAre(1, 2, 0));
}

TEST(Plugin, ThrowsWhatItsHostCatches) { EXPECT_THROW(plugin::open("abacus"), ls::InvalidArgument); }

#if IS_SHARED
TEST(Plugin, SeesTheSameDevicesAsItsHost) {
  const ls::Array<float> keys = keys_on(ls::Device::open("sim:nvidia"));
  EXPECT_THAT(ls::to_host(plugin::order_of(keys, plugin::open("sim:nvidia"))), ElementsAre(1, 2, 0));
}
#else
TEST(Plugin, HasDevicesOfItsOwnAndTheErrorSaysWhy) {
  const ls::Array<float> keys = keys_on(ls::Device::open("sim:nvidia"));
  EXPECT_THAT([&] { plugin::order_of(keys, plugin::open("sim:nvidia")); },
              testing::ThrowsMessage<ls::InvalidArgument>(
                  testing::AllOf(testing::HasSubstr("indices and keys are on devices of two copies of lanesort"),
                                 testing::HasSubstr("BUILD_SHARED_LIBS"))));
}
#endif

}  // namespace
