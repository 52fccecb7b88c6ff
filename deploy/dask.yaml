# Whoever reaches a Dask scheduler can run any code, so every connection needs a certificate of our own authority.
distributed:
  # Or the scheduler's records would grow with the job.
  admin: {low-level-log-length: 10}
  diagnostics: {computations: {max-history: 1}}
  comm:
    default-scheme: tls
    require-encryption: true
    tls:
      ca-file: /tls/ca.crt
      scheduler: {cert: /tls/tls.crt, key: /tls/tls.key}
      worker: {cert: /tls/tls.crt, key: /tls/tls.key}
      client: {cert: /tls/tls.crt, key: /tls/tls.key}
  scheduler:
    allowed-failures: 1
    http: {routes: []}
  worker:
    http: {routes: []}
    profile: {enabled: false}
