Product:
  hook: productDeleter

ServiceGateway:
  calls:
    keys: {request: {post: listKeys}, apiVersion: "2022-08-01"}
  secrets:
    primaryKey: {source: {call: keys}, path: primary}
    secondaryKey: {source: {call: keys}, path: secondary}

Subscription:
  calls:
    keys: {request: {post: listSecrets}, apiVersion: "2022-08-01"}
  secrets:
    primaryKey: {source: {call: keys}, path: primaryKey}
    secondaryKey: {source: {call: keys}, path: secondaryKey}
