package kernels

// Transpose joins byte streams that lie stride bytes apart into values: dst[i*width+k] = src[k*stride+i].
func Transpose(dst, src []byte, stride, width int) {
	if len(dst) == 0 {
		return
	}
	n, done := len(dst)/width, 0
	_ = src[(width-1)*stride+n-1]
	switch {
	case !useAVX2:
	case width == 2:
		done = transpose2AVX2(dst, src, stride, n)
	case width == 4:
		done = transpose4AVX2(dst, src, stride, n)
	case width == 8:
		done = transpose8AVX2(dst, src, stride, n)
	}
	const block = 512 // values, so that dst stays in the cache between streams
	for ; done < n; done += block {
		out := dst[done*width:]
		for k := range width {
			for i, c := range src[k*stride+done:][:min(block, n-done)] {
				out[i*width+k] = c
			}
		}
	}
}
