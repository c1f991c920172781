#!/bin/sh
# local_ranks.sh MPIEXEC ARGUMENTS... starts a job for a test or a benchmark: on this machine alone, as any user, on
# more ranks than cores if need be, and for a limited time. Other MPIs than Open MPI ignore all but the last setting.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_hwloc_base_binding_policy="${OMPI_MCA_hwloc_base_binding_policy:-none}"
export MPIEXEC_TIMEOUT="${MPIEXEC_TIMEOUT:-120}"
exec "$@"
