#pragma once

#include <stdexcept>

namespace lanesort {

/// The base of everything that the library throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument is wrong. No data has been touched.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// The device is absent, or cannot do what was asked. No data has been touched.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// An allocation failed. No data has been touched.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// The driver or a kernel failed. It may come from a later call or from `Queue::wait`.
class DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace lanesort
