// A qemu plugin. At each getppid() of the guest, it prints how many instructions the main thread has run.
// Debian ships no header for plugins, so the few functions used are declared here.
#include <inttypes.h>
#include <stdio.h>

typedef void Executed(unsigned cpu, void* data);
typedef void Translated(uint64_t id, void* block);
typedef void Called(uint64_t id, unsigned cpu, int64_t number);
size_t qemu_plugin_tb_n_insns(const void* block);
void qemu_plugin_register_vcpu_tb_exec_cb(void* block, Executed*, int flags, void* data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, Translated*);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, Called*);

int qemu_plugin_version = PLUGIN_VERSION;

enum { GETPPID = 173 };
static uint64_t instructions;

static void executed(unsigned cpu, void* length) {
  if (cpu == 0) instructions += (uintptr_t)length;
}

static void translated(uint64_t id, void* block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, executed, 0, (void*)qemu_plugin_tb_n_insns(block));
}

static void called(uint64_t id, unsigned cpu, int64_t number) {
  if (number == GETPPID) fprintf(stderr, "instructions %" PRIu64 "\n", instructions);
}

int qemu_plugin_install(uint64_t id, const void* info, int count, char** arguments) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
  qemu_plugin_register_vcpu_syscall_cb(id, called);
  return 0;
}
