# SPDX-License-Identifier: GPL-2.0-or-later
# Example Prometheus rules. The first two read the guests' metrics, the others the hosts'.
groups:
  - name: zebram
    rules:
      - alert: ZebramBitFlips
        expr: increase(zebram_swap_repaired_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: Bits flip in the guard rows of {{ $labels.instance }}; something in it may be hammering.
      - alert: ZebramPagesLost
        expr: increase(zebram_swap_lost_total[10m]) > 0
        labels:
          severity: critical
        annotations:
          summary: Swapped pages of {{ $labels.instance }} were damaged beyond repair.
      - alert: ZebramNotIsolated
        expr: zebram_domain_isolated == 0
        labels:
          severity: critical
        annotations:
          summary: Domain {{ $labels.domain }} on {{ $labels.instance }} fails its audit; run zebram audit.
      - alert: ZebramUnprotectedVm
        expr: zebram_unprotected_vms > zebram_policy_none_vms
        labels:
          severity: critical
        annotations:
          summary: A VM that is not hardened runs on {{ $labels.instance }} and can hammer the host; run zebram status.
      - alert: ZebramHardeningLost
        expr: zebram_reverted_vms > 0
        labels:
          severity: warning
        annotations:
          summary: A VM on {{ $labels.instance }} was reverted to before its hardening; run zebram status.
      - alert: ZebramTablesRunningOut
        expr: zebram_domain_table_pages > 0.9 * zebram_domain_table_quota_pages
        labels:
          severity: warning
        annotations:
          summary: Domain {{ $labels.domain }} on {{ $labels.instance }} is near its quota of table pages, at which it is stopped.
      - alert: ZebramPoolRunningOut
        expr: zebram_pool_free_bytes < 0.1 * zebram_pool_bytes
        labels:
          severity: warning
        annotations:
          summary: Less than a tenth of the pool on {{ $labels.instance }} is free; run zebram pool --capacity SIZE.
      - alert: ZebramTenantCanHammer
        expr: zebram_tenant_sufficient{best_effort="no"} == 0 or zebram_throttle_complete == 0
        labels:
          severity: critical
        annotations:
          summary: A bandwidth limit on {{ $labels.instance }} does not hold; run zebram throttle status.
      - alert: ZebramNotAudited
        expr: zebram_audit_complete == 0 or time() - zebram_audit_timestamp_seconds > 3600
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The audit does not run on {{ $labels.instance }}; see journalctl -u zebram-metrics.
