# A PostgreSQL server and an app that share a password. To roll it, change the Secret: the server
# gets the new password in one write, and the app's pods are replaced. Nothing orders the two, so
# the app should retry a refused sign-in.
#
# Add dbforpostgresql.azure.com/* to crdPattern, and make the Secret first:
#   kubectl create secret generic orders-password --from-literal=PGPASSWORD="$(openssl rand -base64 24)"
apiVersion: resources.azure.com/v1api20200601
kind: ResourceGroup
metadata:
  name: orders
spec:
  location: westeurope
---
apiVersion: dbforpostgresql.azure.com/v20250801
kind: FlexibleServer
metadata:
  name: orders-db
spec:
  owner: {name: orders}
  location: westeurope
  version: "17"
  sku: {name: Standard_B1ms, tier: Burstable}
  storage: {storageSizeGB: 32}
  administratorLogin: orders
  administratorLoginPassword: {name: orders-password, key: PGPASSWORD}
  operatorSpec:
    secrets:
      fullyQualifiedDomainName: {name: orders-host, key: PGHOST}
---
apiVersion: dbforpostgresql.azure.com/v20250801
kind: FlexibleServersDatabase
metadata:
  name: orders
spec:
  owner: {name: orders-db}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders-app
  annotations:
    secret.reloader.stakater.com/reload: orders-password
spec:
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      containers:
        - name: app
          image: busybox:1.37
          command: [sh, -c, 'echo "connecting to $PGHOST"; exec sleep 2147483647']
          envFrom:
            - secretRef: {name: orders-host}
            - secretRef: {name: orders-password}
