/* Makes a process see a CPU with AVX2 and nothing later, on x86-64 Linux with CPUID faulting.

   Load it with LD_PRELOAD. Libraries choose their kernels by CPUID, and not all can be told otherwise. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *info, void *context) {
  greg_t *r = ((ucontext_t *)context)->uc_mcontext.gregs;
  if (info->si_code != SI_KERNEL || *(unsigned short *)r[REG_RIP] != 0xA20F) {
    signal(number, SIG_DFL); /* a real fault */
    return;
  }
  unsigned leaf = r[REG_RAX], part = r[REG_RCX], a, b, c, d;
  allow_cpuid(1);
  __cpuid_count(leaf, part, a, b, c, d);
  allow_cpuid(0);
  if (leaf == 7 && part == 0) b &= ~0xDC230000, c &= ~0x5842, d &= ~0x03C0010C; /* AVX-512 and AMX */
  if (leaf == 7 && part == 1) a = b = c = d = 0;                                /* AVX-VNNI and bf16 */
  r[REG_RAX] = a, r[REG_RBX] = b, r[REG_RCX] = c, r[REG_RDX] = d, r[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
  if (allow_cpuid(0)) {
    perror("this CPU cannot hide its instructions");
    exit(1);
  }
}
