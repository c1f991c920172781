#pragma once

#include <stdexcept>

#include <lanesort/detail/export.hpp>

namespace lanesort {

/// The base of everything that the library throws.
class LANESORT_THROWN Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument is wrong. No data has been touched.
class LANESORT_THROWN InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// The device is absent, or cannot do what was asked. No data has been touched.
class LANESORT_THROWN Unsupported : public Error {
 public:
  using Error::Error;
};

/// An allocation failed. No data has been touched.
class LANESORT_THROWN OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// The driver or a kernel failed. It may come from a later call or from `Queue::wait`.
class LANESORT_THROWN DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace lanesort
