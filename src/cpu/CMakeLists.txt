option(LANESORT_ONE_SIMD_TARGET "Compile the CPU kernels for one instruction set (AVX2 on x86), to build faster" OFF)

lanesort_part(cpu HOT . runtime sort)
lanesort_part(cpu_scan HOT reduce scan)
lanesort_part(cpu_select HOT merge select)

# The kernels, which Highway compiles once for each instruction set.
lanesort_part(cpu_simd HOT simd)
set_target_properties(lanesort_cpu_simd PROPERTIES UNITY_BUILD OFF)
lanesort_part_links(cpu_simd lanesort_highway)

foreach(target lanesort_cpu lanesort_cpu_scan lanesort_cpu_select lanesort_cpu_simd)
  # Keys of every type are read and written as integers. At -O2, GCC vectorises loops of unknown length only if asked.
  target_compile_options(${target} PRIVATE -fno-strict-aliasing $<$<CONFIG:Release>:-ftree-vectorize>)
endforeach()

# The networks need vectors whose size is known when compiling. Other sets add too little to repay their compile time.
# Later versions of Highway give the bit above HWY_NEON to NEON without AES.
set(kept_targets "HWY_AVX3|HWY_AVX2|HWY_SSE4|HWY_NEON|HWY_NEON*2|HWY_EMU128|HWY_SCALAR")
target_compile_definitions(lanesort_cpu_simd PRIVATE "HWY_DISABLED_TARGETS=~(${kept_targets})")

if(LANESORT_ONE_SIMD_TARGET)
  target_compile_definitions(lanesort_cpu_simd PRIVATE HWY_COMPILE_ONLY_STATIC)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(lanesort_cpu_simd PRIVATE -march=haswell -maes)
  endif()
endif()
