package kernels

// Transpose joins byte streams that lie stride bytes apart into values: dst[i*width+k] = src[k*stride+i].
func Transpose(dst, src []byte, stride, width int) {
	if len(dst) == 0 {
		return
	}
	n, done := len(dst)/width, 0
	_ = src[(width-1)*stride+n-1]
	if routine := asm.transpose.of(width); routine != nil {
		done = routine(lend(dst), lend(src), stride, n)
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
