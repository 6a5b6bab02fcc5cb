package httpapi

// Routes maps the pattern of every route to whether it needs the token.
func Routes() map[string]bool {
	routes, s := map[string]bool{}, &server{}
	for pattern := range s.publicRoutes() {
		routes[pattern] = false
	}
	for pattern := range s.privateRoutes() {
		routes[pattern] = true
	}
	return routes
}
