#include <csignal>

#include "command.hpp"

int main(int argc, char** argv) {
#ifdef SIGXFSZ
  std::signal(SIGXFSZ, SIG_IGN);  // Past the limit on a file's size, fail and clean up rather than die.
#endif
  return lanesort::cli::run(argc, argv);
}
