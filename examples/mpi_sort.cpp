// Puts particles, spread over the ranks, in the order of their cells. Run it as `mpiexec -n 4 mpi_sort`.
#include <cstdint>
#include <cstdio>
#include <vector>

#include <lanesort/mpi.hpp>

struct Particle {
  int id;
  float mass;
};

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  // Each rank starts with one particle in every cell.
  constexpr int count = 1000;
  std::vector<std::uint32_t> cells;
  std::vector<Particle> particles;
  for (int i = 0; i < count; ++i) {
    cells.push_back(count - 1 - i);
    particles.push_back({rank * count + i, 1.0F});
  }

  lanesort::mpi::sort_by_key(MPI_COMM_WORLD, cells, particles);

  // Now it has a stretch of cells, and the particles of each are in the order of the ranks that they came from.
  bool right = true;
  for (int i = 0; i < count; ++i) {
    const int cell = (rank * count + i) / ranks;
    const int origin = (rank * count + i) % ranks;
    right = right && static_cast<int>(cells[i]) == cell && particles[i].id == origin * count + count - 1 - cell;
  }
  std::printf("rank %d has cells %u to %u: %s\n", rank, cells.front(), cells.back(), right ? "right" : "WRONG");
  MPI_Finalize();
  return right ? 0 : 1;
}
