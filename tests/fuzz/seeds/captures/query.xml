<?xml version="1.0" ?>
<!-- Made up, and cut down to the fields that gpumuster reads. -->
<nvidia_smi_log>
  <gpu id="00000000:18:00.0">
    <product_name>NVIDIA H100 80GB HBM3</product_name>
    <uuid>GPU-6513270e-269e-0d37-f2a7-4de452e6b438</uuid>
    <gpu_recovery_action>None</gpu_recovery_action>
    <pci>
      <pci_gpu_link_info>
        <pcie_gen><max_link_gen>5</max_link_gen><current_link_gen>5</current_link_gen></pcie_gen>
        <link_widths><max_link_width>16x</max_link_width><current_link_width>16x</current_link_width></link_widths>
      </pci_gpu_link_info>
      <replay_counter>0</replay_counter>
    </pci>
    <clocks_event_reasons>
      <clocks_event_reason_sw_power_cap>Active</clocks_event_reason_sw_power_cap>
      <clocks_event_reason_hw_slowdown>Not Active</clocks_event_reason_hw_slowdown>
      <clocks_event_reason_hw_thermal_slowdown>Not Active</clocks_event_reason_hw_thermal_slowdown>
    </clocks_event_reasons>
    <fb_memory_usage><total>81559 MiB</total><used>61440 MiB</used></fb_memory_usage>
    <utilization><gpu_util>100 %</gpu_util></utilization>
    <ecc_errors><volatile><dram_uncorrectable>0</dram_uncorrectable></volatile></ecc_errors>
    <remapped_rows><remapped_row_pending>No</remapped_row_pending></remapped_rows>
    <temperature><gpu_temp>82 C</gpu_temp><gpu_temp_tlimit>5 C</gpu_temp_tlimit></temperature>
    <gpu_power_readings>
      <average_power_draw>694.10 W</average_power_draw><current_power_limit>700.00 W</current_power_limit>
    </gpu_power_readings>
    <fabric><state>Completed</state><status>Success</status></fabric>
    <processes>
      <process_info><pid>52011</pid><process_name>python3</process_name><used_memory>61400 MiB</used_memory></process_info>
    </processes>
  </gpu>
  <gpu id="00000000:2A:00.0">
    <product_name>NVIDIA H100 80GB HBM3</product_name>
    <uuid>GPU-d23f0824-128b-2f33-0c5c-7fd0a6a3a450</uuid>
    <gpu_recovery_action>None</gpu_recovery_action>
    <pci>
      <pci_gpu_link_info>
        <pcie_gen><max_link_gen>5</max_link_gen><current_link_gen>5</current_link_gen></pcie_gen>
        <link_widths><max_link_width>16x</max_link_width><current_link_width>16x</current_link_width></link_widths>
      </pci_gpu_link_info>
      <replay_counter>0</replay_counter>
    </pci>
    <clocks_event_reasons>
      <clocks_event_reason_sw_power_cap>Not Active</clocks_event_reason_sw_power_cap>
      <clocks_event_reason_hw_slowdown>Not Active</clocks_event_reason_hw_slowdown>
      <clocks_event_reason_hw_thermal_slowdown>Not Active</clocks_event_reason_hw_thermal_slowdown>
    </clocks_event_reasons>
    <fb_memory_usage><total>81559 MiB</total><used>0 MiB</used></fb_memory_usage>
    <utilization><gpu_util>0 %</gpu_util></utilization>
    <ecc_errors><volatile><dram_uncorrectable>0</dram_uncorrectable></volatile></ecc_errors>
    <remapped_rows><remapped_row_pending>No</remapped_row_pending></remapped_rows>
    <temperature><gpu_temp>31 C</gpu_temp><gpu_temp_tlimit>56 C</gpu_temp_tlimit></temperature>
    <gpu_power_readings>
      <average_power_draw>71.52 W</average_power_draw><current_power_limit>700.00 W</current_power_limit>
    </gpu_power_readings>
    <fabric><state>Completed</state><status>Success</status></fabric>
    <processes></processes>
  </gpu>
</nvidia_smi_log>
