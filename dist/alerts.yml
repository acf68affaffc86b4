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
      - alert: ZebramHammering
        expr: zebram_flips_hammered_cells > 0
        labels:
          severity: critical
        annotations:
          summary: Rows on {{ $labels.instance }} are hammered from the {{ $labels.kind }} {{ $labels.name }}; run zebram flips.
      - alert: ZebramHammererUnknown
        expr: zebram_flips_cells{pattern="hammering"} > 0 unless on (instance) zebram_flips_hammered_cells
        labels:
          severity: critical
        annotations:
          summary: Rows on {{ $labels.instance }} are hammered by one of their neighbours; run zebram flips.
      - alert: ZebramWrongMap
        expr: zebram_flips_cells{pattern="wrong-map"} > 0
        labels:
          severity: critical
        annotations:
          summary: Bits on {{ $labels.instance }} flip where no hammering should reach, so its fences may not hold; run zebram flips.
      - alert: ZebramWeakCells
        expr: sum without (pattern) (zebram_flips_cells{pattern=~"single|weak-cell"}) > 0
        labels:
          severity: warning
        annotations:
          summary: Bits have flipped on {{ $labels.instance }}, with no sign of who did it; run zebram flips.
      - alert: ZebramFlipsNotRepaired
        expr: zebram_flips_uncorrected_cells > 0
        labels:
          severity: critical
        annotations:
          summary: Memory or swapped pages on {{ $labels.instance }} were damaged beyond repair; run zebram flips.
      - alert: ZebramNotScanning
        expr: >
          (zebram_audit_timestamp_seconds - zebram_flips_pass_timestamp_seconds > 3600
          or zebram_flips_record_readable == 0) and zebram_pool_bytes > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Flips on {{ $labels.instance }} would go unseen; see journalctl -u zebram-flips.
      - alert: ZebramSwapServerDown
        expr: zebram_swapd_up == 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: The swap server of {{ $labels.vm }} on {{ $labels.instance }} does not report; shut the VM down and start it again.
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
