package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

func readKeys(name string) (map[string][]byte, error) {
	data, err := readText(name)
	if err != nil {
		return nil, fmt.Errorf("--keys: %w", err)
	}
	keys, err := parseKeys(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return keys, nil
}

var errKeyFileShape = errors.New(`a key file is one JSON object, {"key id": "base64 key", ...}`)

// parseKeys reads a key file. Its errors quote nothing but ids, since all else may be a key.
func parseKeys(data []byte) (map[string][]byte, error) {
	var texts map[string]string
	if err := json.Unmarshal(data, &texts); err != nil || texts == nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("line %d is not valid JSON: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), errKeyFileShape)
		}
		return nil, errKeyFileShape
	}
	keys := make(map[string][]byte, len(texts))
	for _, id := range slices.Sorted(maps.Keys(texts)) {
		key, err := decodeKey(texts[id])
		if err != nil {
			if _, notKey := decodeKey(id); notKey == nil {
				return nil, fmt.Errorf("an id and its key seem to be the other way round: %w", errKeyFileShape)
			}
			return nil, fmt.Errorf("the key for %q %w", id, err)
		}
		keys[id] = key
	}
	return keys, nil
}

func decodeKey(text string) ([]byte, error) {
	key, err := base64.RawStdEncoding.DecodeString(anyBase64.Replace(text))
	if err != nil {
		return nil, errors.New("is not base64")
	}
	if n := len(key); n != 16 && n != 24 && n != 32 {
		return nil, fmt.Errorf("decodes from base64 to %d bytes, and an AES key has 16, 24 or 32", n)
	}
	return key, nil
}

// anyBase64 brings the URL alphabet, padding and stray spaces to one form.
var anyBase64 = strings.NewReplacer("-", "+", "_", "/", "=", "", " ", "", "\t", "")
