#!/usr/bin/env bash
# Usage: slurm.sh DIR COMMAND... Runs the command beside a Slurm of one node, from Debian's slurmctld, slurmd,
# slurm-client and munge. It listens on the loopback address only, keeps its files in DIR, and stops with the command.
set -euo pipefail
PATH=$PATH:/usr/sbin
for program in munged slurmctld slurmd sbatch; do
  command -v "$program" >/dev/null || { echo "$program is missing; install slurm-wlm" >&2 && exit 1; }
done
mkdir -p "$1"/{state,spool}
home=$(cd "$1" && pwd)
shift
read -r first second < <(python3 -c '
import socket
print(*(one.getsockname()[1] for one in [socket.create_server(("127.0.0.1", 0)) for _ in "ab"]))')

export SLURM_CONF=$home/slurm.conf
cat >"$SLURM_CONF" <<EOF
ClusterName=prova
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$first
SlurmdPort=$second
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$home/munge.socket,cred_expire=5
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
KillWait=5
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=localhost Default=YES PriorityTier=1
PartitionName=urgent Nodes=localhost PriorityTier=2 PreemptMode=OFF
EOF

daemons=()
# shellcheck disable=SC2329 # the trap calls it
stop() {
  scancel --user "$(id -un)" || true
  for _ in {1..50}; do [[ -n $(squeue --noheader) ]] && sleep 0.2; done
  kill ${daemons[@]+"${daemons[@]}"} || true
  wait
} 2>/dev/null
trap stop EXIT

(umask 077 && head -c 128 /dev/urandom >"$home/munge.key")
munged --foreground --force --key-file="$home/munge.key" --socket="$home/munge.socket" \
  --pid-file="$home/munge.pid" --seed-file="$home/munge.seed" &>"$home/munge.log" &
daemons+=($!)
for _ in {1..50}; do [[ -S $home/munge.socket ]] || sleep 0.1; done
slurmctld -D -c &>"$home/slurmctld.log" &
daemons+=($!)
slurmd -D -N localhost &>"$home/slurmd.log" &
daemons+=($!)
for _ in {1..150}; do
  if [[ $(sinfo --noheader --partition=main --format=%T 2>/dev/null) == idle ]]; then
    "$@"
    exit
  fi
  sleep 0.2
done
echo "Slurm did not start; see the logs in $home" >&2
exit 1
