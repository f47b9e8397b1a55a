package flight

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/proto"

	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/reader"
)

// A request has an endpoint for each row group, or for each splitBytes if that would make too many.
const (
	manyEndpoints = 64
	splitBytes    = 128 << 20
)

// describe runs work on the dataset that a descriptor names.
func (s *Service) describe(ctx context.Context, method string, d *arrowflight.FlightDescriptor, work func(*ticket, *query) error) error {
	return s.call(ctx, method, proto.Size(d), func() (string, error) {
		t, err := ticketOf(d)
		if err != nil {
			return "", err
		}
		if err := s.plans.take(ctx); err != nil {
			return t.Path, err
		}
		defer s.plans.give()
		q, err := s.open(ctx, t)
		if err != nil {
			return t.Path, err
		}
		defer q.close()
		return t.Path, work(t, q)
	})
}

// GetSchema returns the schema of a request's rows.
func (s *Service) GetSchema(ctx context.Context, d *arrowflight.FlightDescriptor) (result *arrowflight.SchemaResult, err error) {
	err = s.describe(ctx, "GetSchema", d, func(_ *ticket, q *query) error {
		whole, err := q.Schema(ctx, q.options...)
		if err == nil {
			result = &arrowflight.SchemaResult{Schema: arrowflight.SerializeSchema(whole, memory.DefaultAllocator)}
		}
		return err
	})
	return result, err
}

// GetFlightInfo returns an endpoint for each split of a request, in the order of their rows. They
// share one schema. A request with a limit has one endpoint.
func (s *Service) GetFlightInfo(ctx context.Context, d *arrowflight.FlightDescriptor) (info *arrowflight.FlightInfo, err error) {
	err = s.describe(ctx, "GetFlightInfo", d, func(t *ticket, q *query) (err error) {
		info, err = s.info(ctx, d, t, q)
		return err
	})
	return info, err
}

// ListFlights describes each data file under the root, or under the folder or glob in the criteria.
// A file that cannot be read is left out.
func (s *Service) ListFlights(criteria *arrowflight.Criteria, stream arrowflight.FlightService_ListFlightsServer) error {
	ctx, under := stream.Context(), string(criteria.GetExpression())
	return s.call(ctx, "ListFlights", len(under), func() (string, error) {
		all, err := s.open(ctx, &ticket{Request: Request{Path: cmp.Or(under, ".")}})
		if errors.Is(err, fs.ErrNotExist) {
			return under, nil
		} else if err != nil {
			return under, err
		}
		defer all.close()
		for _, name := range all.Files() {
			info, err := s.fileInfo(ctx, strings.TrimPrefix(name, "./"))
			if err != nil && ctx.Err() == nil {
				s.options.Logger.Warn("left out of a listing", "error", err)
				continue
			}
			if err = errors.Join(ctx.Err(), err); err == nil {
				err = stream.Send(info)
			}
			if err != nil {
				return under, err
			}
		}
		return under, nil
	})
}

func (s *Service) fileInfo(ctx context.Context, name string) (*arrowflight.FlightInfo, error) {
	if err := s.plans.take(ctx); err != nil {
		return nil, err
	}
	defer s.plans.give()
	t := &ticket{Request: Request{Path: name}}
	q, err := s.open(ctx, t)
	if err != nil {
		return nil, err
	}
	defer q.close()
	return s.info(ctx, &arrowflight.FlightDescriptor{Type: arrowflight.DescriptorPATH, Path: []string{name}}, t, q)
}

func (s *Service) info(ctx context.Context, d *arrowflight.FlightDescriptor, t *ticket, q *query) (*arrowflight.FlightInfo, error) {
	whole, err := q.Schema(ctx, q.options...)
	if err != nil {
		return nil, err
	}
	info := &arrowflight.FlightInfo{
		Schema: arrowflight.SerializeSchema(whole, memory.DefaultAllocator), FlightDescriptor: d,
		Ordered: true, TotalRecords: -1, TotalBytes: -1,
	}
	if !t.filtered() && t.Split == nil {
		if info.TotalRecords, err = q.NumRows(ctx); err != nil {
			return nil, err
		}
		if t.Limit != nil {
			info.TotalRecords = min(info.TotalRecords, *t.Limit)
		}
	}
	parts, err := s.parts(ctx, t, q, whole)
	if len(parts) == 0 {
		parts = []*part{t.Split}
	}
	for _, p := range parts {
		info.Endpoint = append(info.Endpoint, &arrowflight.FlightEndpoint{Ticket: (&ticket{Request: t.Request, Split: p}).wire()})
	}
	return info, err
}

// parts cuts a request into splits, or returns none if it must be read whole.
func (s *Service) parts(ctx context.Context, t *ticket, q *query, whole *arrow.Schema) ([]*part, error) {
	if t.Limit != nil || t.Split != nil {
		return nil, nil
	}
	lengths := map[string]int{}
	if t.FixedLists {
		// A split could prove other lengths than the whole did, so its ticket states them. No selector
		// reaches the inner lists of a matrix, and such a request stays whole.
		for _, field := range whole.Fields() {
			findLengths(field, nil, lengths)
		}
		unproved, _ := (&ticket{Request: Request{Columns: t.Columns, Where: t.Where}}).options()
		stated, err := q.Schema(ctx, slices.Concat(s.options.Scan, unproved, fixedLists(lengths))...)
		if err != nil || digest(stated) != digest(whole) {
			return nil, ctx.Err()
		}
	}
	splits, err := q.Splits(ctx, 0, q.options...)
	if len(splits) > manyEndpoints {
		splits, err = q.Splits(ctx, splitBytes, q.options...)
	}
	return partsOf(splits, digest(whole), lengths), err
}

func partsOf(splits []reader.Split, schema string, lengths map[string]int) (parts []*part) {
	for _, split := range splits {
		parts = append(parts, &part{Split: split, Schema: schema, Lengths: lengths})
	}
	return parts
}

// findLengths notes the fixed-size lists in a field and in its structs, by their selectors.
func findLengths(field arrow.Field, above schema.Path, lengths map[string]int) {
	path := append(slices.Clip(above), schema.Step{Name: field.Name})
	switch t := field.Type.(type) {
	case *arrow.FixedSizeListType:
		lengths[path.String()] = int(t.Len())
	case *arrow.StructType:
		for _, child := range t.Fields() {
			findLengths(child, path, lengths)
		}
	}
}

// digest tells schemas apart.
func digest(s *arrow.Schema) string {
	sum := sha256.Sum256(arrowflight.SerializeSchema(arrow.NewSchema(s.Fields(), nil), memory.DefaultAllocator))
	return hex.EncodeToString(sum[:8])
}
