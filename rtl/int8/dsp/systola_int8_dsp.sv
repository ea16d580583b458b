// A DSP48E1 or a DSP48E2, as P = weight * B + addend, with the product and P in registers. Only synthesis sees it: each
// module that uses it has a plain model for simulation.
//
// With Alternates, the weight is A2 or D, as takes_d_i was two cycles before, and A1 holds the next value for A2.
// Without, it is a_i of the cycle before.
`ifdef SYNTHESIS
module systola_int8_dsp #(
    parameter int Generation = 2,
    parameter bit Alternates = 1'b0,
    parameter int BRegisters = 1,
    parameter bit Cascaded = 1'b0  // the addend is cascade_i, and not c_i of the cycle before
) (
    input  logic        clk_i,
    input  logic [29:0] a_i,
    input  logic        loads_a1_i,
    input  logic        loads_a2_i,
    input  logic [26:0] d_i,
    input  logic        loads_d_i,
    input  logic        takes_d_i,
    input  logic [17:0] b_i,
    input  logic [47:0] c_i,
    input  logic [47:0] cascade_i,
    output logic [47:0] cascade_o,
    output logic [47:0] p_o
);
  localparam int PreAdders = Alternates ? 1 : 0;
  localparam int ARegisters = 1 + PreAdders;
  localparam logic [6:0] Operation = {Cascaded ? 3'b001 : 3'b011, 4'b0101};

  // The pre-adder serves as a multiplexer: one bit admits D, and the other shuts out A.
  logic [4:0] input_mode;
  assign input_mode = {2'b00, takes_d_i, takes_d_i, 1'b0};

  `define SYSTOLA_DSP_REGISTERS \
      .AREG(ARegisters), .ACASCREG(ARegisters), .BREG(BRegisters), .BCASCREG(BRegisters), .CREG(1), .DREG(1), \
      .ADREG(PreAdders), .MREG(1), .PREG(1), .INMODEREG(PreAdders), .OPMODEREG(0), .ALUMODEREG(0), .CARRYINREG(0), \
      .CARRYINSELREG(0)

  `define SYSTOLA_DSP_PORTS \
      .CLK(clk_i), .A(a_i), .B(b_i), .C(c_i), .PCIN(cascade_i), .PCOUT(cascade_o), .P(p_o), .INMODE(input_mode), \
      .CEA1(loads_a1_i), .CEA2(loads_a2_i), .CED(loads_d_i), .CEAD(Alternates), .CEINMODE(1'b1), \
      .CEB1(BRegisters == 2), .CEB2(1'b1), .CEC(!Cascaded), .CEM(1'b1), .CEP(1'b1), \
      .CEALUMODE(1'b0), .CECARRYIN(1'b0), .CECTRL(1'b0), .ALUMODE(4'b0), .CARRYIN(1'b0), .CARRYINSEL(3'b0), \
      .ACIN(30'b0), .BCIN(18'b0), .CARRYCASCIN(1'b0), .MULTSIGNIN(1'b0), \
      .RSTA(1'b0), .RSTB(1'b0), .RSTC(1'b0), .RSTD(1'b0), .RSTM(1'b0), .RSTP(1'b0), \
      .RSTALLCARRYIN(1'b0), .RSTALUMODE(1'b0), .RSTCTRL(1'b0), .RSTINMODE(1'b0)

  // A choice between two strings would pad the shorter, so each has an instance of its own.
  if (Generation == 1 && Alternates) begin : g_alternating_e1
    DSP48E1 #(.USE_DPORT("TRUE"), `SYSTOLA_DSP_REGISTERS)
        u_dsp (.D(d_i[24:0]), .OPMODE(Operation), `SYSTOLA_DSP_PORTS);
  end else if (Generation == 1) begin : g_plain_e1
    DSP48E1 #(.USE_DPORT("FALSE"), `SYSTOLA_DSP_REGISTERS)
        u_dsp (.D(d_i[24:0]), .OPMODE(Operation), `SYSTOLA_DSP_PORTS);
  end else if (Alternates) begin : g_alternating_e2
    DSP48E2 #(.AMULTSEL("AD"), `SYSTOLA_DSP_REGISTERS)
        u_dsp (.D(d_i), .OPMODE({2'b00, Operation}), `SYSTOLA_DSP_PORTS);
  end else begin : g_plain_e2
    DSP48E2 #(.AMULTSEL("A"), `SYSTOLA_DSP_REGISTERS)
        u_dsp (.D(d_i), .OPMODE({2'b00, Operation}), `SYSTOLA_DSP_PORTS);
  end

  `undef SYSTOLA_DSP_REGISTERS
  `undef SYSTOLA_DSP_PORTS
endmodule
`endif
