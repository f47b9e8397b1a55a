package kernels

const useAVX2 = false
