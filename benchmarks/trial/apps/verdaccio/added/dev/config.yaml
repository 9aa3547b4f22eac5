storage: ../var/storage
auth:
  htpasswd:
    file: ../var/htpasswd
uplinks: {}
packages:
  'internal-*':
    access: $authenticated
    publish: $authenticated
  '**':
    access: $all
    publish: $authenticated
logs:
  - {type: stdout, format: pretty, level: http}
