// Decodes one instruction a cycle, works out what it touches, and checks that against the memories' depths.
// Its stages, which stall together, hold an instruction that has been split, measured and checked. ready_o is
// combinational.
module systola_decoder
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
(
    input  logic                          clk_i,
    input  logic                          rst_i,
    input  logic                          valid_i,
    output logic                          ready_o,
    input  logic [8*InstructionBytes-1:0] bits_i,
    output logic                          valid_o,
    input  logic                          ready_i,
    output decoded_t                      decoded_o
);
  typedef logic [larger(SizeBits + 7, Address1Bits):0] reach_t;

  instruction_t fields, split_q, measured_q;
  logic split_valid_q, measured_valid_q;
  reach_t last0_q, last1_q;  // the last address of each operand, beside measured_q

  systola_fields u_fields (
      .bits_i,
      .instruction_o(fields)
  );

  function automatic logic below(reach_t address, longint depth);
    return longint'(address) < depth;
  endfunction

  logic in_range, is_probe;
  footprint_t footprint;

  always_comb begin
    in_range = 1'b1;
    if (measured_q.reads_local || measured_q.writes_local) in_range &= below(last0_q, longint'(LocalDepth));
    if (measured_q.writes_accumulator0) in_range &= below(last0_q, longint'(AccumulatorDepth));
    if (measured_q.uses_accumulators) in_range &= below(last1_q, longint'(AccumulatorDepth));
    if (measured_q.unit == UnitDram0Read || measured_q.unit == UnitDram0Write) in_range &= below(last1_q, Dram0Depth);
    if (measured_q.unit == UnitDram1Read || measured_q.unit == UnitDram1Write) in_range &= below(last1_q, Dram1Depth);
  end

  // Drivers end a run by writing the last local vector to DRAM0, so everything earlier must have landed before that.
  assign is_probe = measured_q.unit == UnitDram0Write && measured_q.address0 == Address0Bits'(LocalDepth - 1);

  always_comb begin
    footprint = '0;
    footprint.unit = Units'(1) << measured_q.unit;  // none for the decoder, which is numbered last
    footprint.reads_local = measured_q.reads_local;
    footprint.writes_local = measured_q.writes_local;
    footprint.local_first = measured_q.address0[LocalChunkShift+:LocalChunkBits];
    footprint.local_last = last0_q[LocalChunkShift+:LocalChunkBits];
    footprint.dram_first = measured_q.address1[DramChunkShift+:DramChunkBits];
    footprint.dram_last = last1_q[DramChunkShift+:DramChunkBits];
    if (measured_q.uses_accumulators) begin
      footprint.banks = ('1 << accumulator_bank(accumulator_address_t'(measured_q.address1)))
          & ~('1 << 1 << accumulator_bank(accumulator_address_t'(last1_q)));
    end
    if (measured_q.writes_accumulator0) begin
      footprint.banks |= AccumulatorBanks'(1) << accumulator_bank(accumulator_address_t'(measured_q.address0));
    end
  end

  assign ready_o = !valid_o || ready_i;

  always_ff @(posedge clk_i) begin
    if (ready_o) begin
      {valid_o, measured_valid_q, split_valid_q} <= {measured_valid_q, split_valid_q, valid_i};

      decoded_o.instruction <= measured_q;
      decoded_o.instruction.legal <= measured_q.legal && in_range;
      decoded_o.footprint <= footprint;
      decoded_o.is_barrier <= measured_q.operation.opcode == OpConfigure || is_probe;

      measured_q <= split_q;
      last0_q <= reach_t'(split_q.address0) + (reach_t'(split_q.size) << split_q.stride0);
      last1_q <= reach_t'(split_q.address1) + (reach_t'(split_q.size) << split_q.stride1);

      split_q <= fields;
    end
    if (rst_i) {valid_o, measured_valid_q, split_valid_q} <= '0;
  end

`ifndef SYNTHESIS
  systola_handshake_check #(
      .Width($bits(decoded_o))
  ) u_check (
      .clk_i,
      .rst_i,
      .valid_i(valid_o),
      .ready_i,
      .item_i(decoded_o)
  );
`endif
endmodule
