"""The ARM kernels, emulated: instructions under qemu, and llvm-mca on the inner loops."""
