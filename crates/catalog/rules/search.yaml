SearchService:
  calls:
    admin: {request: {post: listAdminKeys}, apiVersion: "2025-05-01"}
    query: {request: {post: listQueryKeys}, apiVersion: "2025-05-01"}
  secrets:
    adminPrimaryKey: {source: {call: admin}, path: primaryKey}
    adminSecondaryKey: {source: {call: admin}, path: secondaryKey}
    queryKey:
      source: {call: query}
      element: {list: value, field: name, values: [null, "", default]}
      path: key
      optional: true
