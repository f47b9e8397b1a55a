package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/source/table"
	"github.com/chevron/chevron/reader/storage"
)

const catalogPrefix = "iceberg+"

// CatalogOptions say how to sign in to a REST catalog. The zero value does not sign in.
type CatalogOptions struct {
	// Token is a bearer token.
	Token string
	// Credential is "id:secret", which OAuth2 exchanges for a token unless one is given.
	Credential string
	// TokenURL is where that exchange is made. By default it is the catalog's v1/oauth/tokens.
	TokenURL string
	// Scope is asked for in that exchange. By default it is "catalog".
	Scope string
	// Client sends the requests. It may be nil.
	Client *http.Client
}

// Catalog returns the store of the names of tables in REST catalogs. Such a name is "iceberg+", the catalog's
// address, a slash, the table's namespaces and name between dots, and perhaps a warehouse:
//
//	iceberg+https://catalog.example.com/api/catalog/sales.orders?warehouse=lake
//
// Opening one gives the table's current metadata. This package registers a store whose options come from
// ICEBERG_TOKEN, ICEBERG_CREDENTIAL, ICEBERG_TOKEN_URL and ICEBERG_SCOPE. To give others:
//
//	storage.Register("iceberg+https", iceberg.Catalog(iceberg.CatalogOptions{Token: token}))
func Catalog(o CatalogOptions) storage.Store { return catalog{options: o} }

type catalog struct {
	unlisted
	options CatalogOptions
}

// environmentCatalog reads its options each time that it is used.
type environmentCatalog struct{ unlisted }

func (environmentCatalog) Open(ctx context.Context, file storage.Entry) (storage.Object, error) {
	return Catalog(CatalogOptions{
		Token: os.Getenv("ICEBERG_TOKEN"), Credential: os.Getenv("ICEBERG_CREDENTIAL"),
		TokenURL: os.Getenv("ICEBERG_TOKEN_URL"), Scope: os.Getenv("ICEBERG_SCOPE"),
	}).Open(ctx, file)
}

type unlisted struct{}

func (unlisted) List(context.Context, string, bool) iter.Seq2[storage.Entry, error] {
	return func(yield func(storage.Entry, error) bool) {
		yield(storage.Entry{}, errs.Unsupported("a catalog cannot be listed: name one table"))
	}
}

// tableName is the parts of a table's name in a catalog.
type tableName struct {
	endpoint  string // ends in "/v1/"
	warehouse string
	parts     []string // the namespaces, and the table
}

func parseTableName(name string) (tableName, error) {
	malformed := errors.New("a table in a catalog is named iceberg+https://HOST/PATH/NAMESPACE.TABLE, with ?warehouse=NAME if it needs one")
	u, err := url.Parse(name[min(len(catalogPrefix), len(name)):])
	if err != nil || u.Host == "" || u.User != nil {
		return tableName{}, malformed
	}
	path := u.EscapedPath()
	cut := strings.LastIndex(path, "/") + 1
	n := tableName{endpoint: u.Scheme + "://" + u.Host + path[:cut] + "v1/", warehouse: u.Query().Get("warehouse"), parts: strings.Split(path[cut:], ".")}
	for i, part := range n.parts {
		n.parts[i], _ = url.PathUnescape(part) // Parse has checked the escapes
	}
	if len(n.parts) < 2 || slices.Contains(n.parts, "") {
		return n, malformed
	}
	return n, nil
}

func (c catalog) Open(ctx context.Context, file storage.Entry) (storage.Object, error) {
	name, err := parseTableName(file.Name)
	if err != nil {
		return nil, err
	}
	token, err := c.token(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("signing in to the catalog: %w", err)
	}
	header := http.Header{"Accept": {"application/json"}}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	web := table.Reader{Store: storage.HTTP(storage.HTTPOptions{Client: c.options.Client, Header: header})}

	var config struct{ Defaults, Overrides map[string]string }
	address := name.endpoint + "config"
	if name.warehouse != "" {
		address += "?warehouse=" + url.QueryEscape(name.warehouse)
	}
	if err := getJSON(ctx, web, address, &config); err != nil {
		return nil, err
	}
	setting := func(key string) string { return cmp.Or(config.Overrides[key], config.Defaults[key]) }

	address = name.endpoint
	if prefix := strings.Trim(setting("prefix"), "/"); prefix != "" {
		address += prefix + "/"
	}
	separator, _ := url.PathUnescape(setting("namespace-separator"))
	last := len(name.parts) - 1
	address += "namespaces/" + url.PathEscape(strings.Join(name.parts[:last], cmp.Or(separator, "\x1f"))) + "/tables/" + url.PathEscape(name.parts[last])
	var loaded struct{ Metadata json.RawMessage }
	if err := getJSON(ctx, web, address, &loaded); err != nil {
		return nil, err
	}
	return storage.FromBytes(loaded.Metadata), nil
}

func getJSON(ctx context.Context, web table.Reader, address string, into any) error {
	text, err := web.Bytes(ctx, storage.Entry{Name: address})
	if err != nil {
		return fmt.Errorf("asking the catalog: %w", err)
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s does not answer as an Iceberg REST catalog does: %w", storage.Redact(address), err)
	}
	return nil
}

// signInTimeout bounds the exchange of a credential for a token.
const signInTimeout = time.Minute

func (c catalog) token(ctx context.Context, name tableName) (string, error) {
	o := c.options
	if o.Token != "" || o.Credential == "" {
		return o.Token, nil
	}
	id, secret, both := strings.Cut(o.Credential, ":")
	if !both {
		id, secret = "", id
	}
	if o.Client != nil {
		ctx = context.WithValue(ctx, oauth2.HTTPClient, o.Client)
	}
	ctx, cancel := context.WithTimeout(ctx, signInTimeout)
	defer cancel()
	exchange := clientcredentials.Config{
		ClientID: id, ClientSecret: secret, Scopes: strings.Fields(cmp.Or(o.Scope, "catalog")),
		TokenURL: cmp.Or(o.TokenURL, name.endpoint+"oauth/tokens"), AuthStyle: oauth2.AuthStyleInParams,
	}
	token, err := exchange.Token(ctx)
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}
