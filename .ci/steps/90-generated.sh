# Generated code is what its generators write today.
checksums() { git ls-files -z --cached --others --exclude-standard | xargs -0 sha256sum; }
before=$(checksums)
PATH=$CHEVRON_TOOLS/go-tools/bin:$PATH make generate
diff <(echo "$before") <(checksums)
