"""Two programs in Coq, each proved right, that check the steps of a derivation when Coq runs them.

One opens maxima until two lists of forms are the same. The other goes case by case.
"""

_FORMS = r"""
Require Import Bool List QArith Qreals Lra FMapPositive.
Import ListNotations.
Local Open Scope lazy_bool_scope.
Local Open Scope R_scope.

(* Tools for the proof. Coq checks them like the rest, and the statement uses none of them. *)

(* A form is a combination of numbered things, the latest first. g gives each thing's value. *)
Definition form := list (positive * Q).
Definition term i n d : positive * Q := (i, n # d).

Fixpoint value g (f : form) := match f with [] => 0 | (i, q) :: f => Q2R q * g i + value g f end.

Definition put i q (f : form) := if Qeq_bool q 0 then f else (i, Qred q) :: f.

Fixpoint merged (f : form) c := fix merge (h : form) : form :=
  match f, h with
  | _, [] => f
  | [], (j, q) :: h' => put j (c * q) (merge h')
  | (i, p) :: f', (j, q) :: h' =>
      match (i ?= j)%positive with
      | Gt => (i, p) :: merged f' c h
      | Eq => put i (p + c * q) (merged f' c h')
      | Lt => put j (c * q) (merge h')
      end
  end.

Definition plus f c h := if Qeq_bool c 0 then f else merged f c h.
Notation minus f h := (plus f (-1) h).
Notation times := (plus []).

Lemma zero_real q : Qeq_bool q 0 = true -> Q2R q = 0.
Proof. intros E%Qeq_bool_eq%Qeq_eqR. lra. Qed.

Lemma sign_real q : if Qle_bool 0 q then 0 <= Q2R q else Q2R q <= 0.
Proof.
  replace 0 with (Q2R 0) by lra. destruct (Qle_bool 0 q) eqn:E; apply Qle_Rle.
  - now apply Qle_bool_iff.
  - apply Qlt_le_weak, Qnot_le_lt. rewrite <- Qle_bool_iff. congruence.
Qed.

Lemma value_put g i q f : value g (put i q f) = Q2R q * g i + value g f.
Proof.
  unfold put. destruct Qeq_bool eqn:E; [rewrite (zero_real _ E); lra |].
  cbn [value]. now rewrite (Qeq_eqR _ _ (Qred_correct q)).
Qed.

Lemma value_plus g c f h : value g (plus f c h) = value g f + Q2R c * value g h.
Proof.
  unfold plus. destruct Qeq_bool eqn:E; [rewrite (zero_real _ E); lra | clear E]. revert h.
  induction f as [| [i p] f F]; induction h as [| [j q] h H]; cbn [merged value] in *; try lra.
  2: destruct (Pos.compare_spec i j) as [-> | |].
  all: cbn [value]; rewrite ?value_put, ?F, ?H, ?Q2R_plus, ?Q2R_mult; cbn [value]; lra.
Qed.

Definition decided (f h : form) : {f = h} + {f <> h}.
Proof. repeat decide equality. Defined.

Definition same f h := if decided f h then true else false.

Lemma same_eq f h : same f h = true -> f = h.
Proof. unfold same. now destruct decided. Qed.

(* Gaps are things that are not negative. *)
Definition is_gap gaps i := existsb (Pos.eqb i) gaps.
Definition are_gaps g gaps := forall i, is_gap gaps i = true -> 0 <= g i.
Definition rises gaps (f : form) := forallb (fun '(i, q) => is_gap gaps i &&& Qle_bool 0 q) f.

Lemma value_rises g gaps f : are_gaps g gaps -> rises gaps f = true -> 0 <= value g f.
Proof.
  intros G. induction f as [| [i q] f F]; simpl; [lra |]. intros [[I%G Q]%andb_prop H%F]%andb_prop.
  pose proof (sign_real q) as S. rewrite Q in S. nra.
Qed.

Definition fuel := Nat.pow 2 17. (* more rounds than any claim within the limits takes *)
"""

_CASES = r"""
(* Case by case. On a cone whose walls are gaps, a hinge is linear, or a multiple of an earlier one,
   or stays. If the goal has not cancelled by then, the cone is cut in two. *)

Definition hinge := (form * form)%type.
Definition bends g (h : hinge) := value g (fst h) = Rmax 0 (value g (snd h)).
Definition lead (f : form) := hd (term 1 1 1) f.

Fixpoint weight (f : form) v : Q :=
  match f with [] => 0 | (i, q) :: f => if Pos.eqb i v then q + weight f v else weight f v end.

(* Each form that is zero removes its latest thing. *)
Definition cleared zeros f :=
  fold_right (fun z f => plus f (- weight f (fst (lead z)) / snd (lead z)) z) f zeros.

Lemma value_cleared g zeros f :
  Forall (fun z => value g z = 0) zeros -> value g (cleared zeros f) = value g f.
Proof. induction 1 as [| z ? Z]; simpl; [| rewrite value_plus, Z]; lra. Qed.

(* So that the argument leads with 1: ReLU(-d) = ReLU(d) - d. *)
Definition scaled r d : hinge :=
  let k := Qinv (snd (lead d)) in (times k (if Qle_bool 0 k then r else minus d r), times k d).

Lemma scaled_bends g r d : bends g (r, d) -> bends g (scaled r d).
Proof.
  unfold bends, scaled, Rmax. generalize (Qinv (snd (lead d))). intros k. generalize (sign_real k).
  destruct Qle_bool; cbn [fst snd]; rewrite !value_plus; cbn [value]; do 2 destruct Rle_dec; nra.
Qed.

Definition known gaps (kept : list hinge) d :=
  if rises gaps d then Some d
  else option_map fst (find (fun h => same d (snd h)) kept).

Lemma known_bends g gaps kept d r :
  are_gaps g gaps -> Forall (bends g) kept -> known gaps kept d = Some r -> bends g (r, d).
Proof.
  intros G K. unfold known. destruct rises eqn:E.
  - intros [= <-]. symmetry. now apply Rmax_right, (value_rises g gaps).
  - induction K as [| [r' d'] ? B]; simpl; [easy |].
    destruct same eqn:S; [| easy]. apply same_eq in S as ->. now intros [= <-].
Qed.

Fixpoint settled gaps zeros kept (hinges : list hinge) :=
  match hinges with
  | [] => (zeros, kept)
  | (r, d) :: hinges =>
      let h := scaled (cleared zeros r) (cleared zeros d) in
      match known gaps kept (snd h) with
      | Some r => settled gaps (minus (fst h) r :: zeros) kept hinges
      | None => settled gaps zeros (h :: kept) hinges
      end
  end.

Lemma settled_holds g gaps hinges : are_gaps g gaps -> Forall (bends g) hinges ->
  forall zeros kept, Forall (fun z => value g z = 0) zeros -> Forall (bends g) kept ->
  let (zeros, kept) := settled gaps zeros kept hinges in
  Forall (fun z => value g z = 0) zeros /\ Forall (bends g) kept.
Proof.
  intros G. induction 1 as [| [r d] ? B _ IH]; intros zeros kept Z K; cbn [settled]; [easy |].
  set (h := scaled _ _). assert (H : bends g h).
  { apply scaled_bends. unfold bends. simpl. now rewrite !value_cleared. }
  destruct known eqn:E; apply IH; auto. apply (known_bends g) in E; auto.
  constructor; auto. rewrite value_plus, H. unfold bends in E. cbn [fst snd] in E. lra.
Qed.

(* The argument of the earliest hinge that is read. *)
Fixpoint earliest read (kept : list hinge) found :=
  match kept with
  | [] => found
  | (r, d) :: kept =>
      let is_in f := negb (Qeq_bool (weight f (fst (lead r))) 0) in
      if existsb is_in read then earliest (r :: d :: read) kept d else earliest read kept found
  end.

(* A wall, and the thing whose place it takes on either side: an input that is still free, or else
   the larger of two gaps that pull the argument in opposite ways. *)
Definition wall gaps (d : form) :=
  match find (fun p => negb (is_gap gaps (fst p))) d with
  | Some (v, _) => (d, v, v)
  | None =>
      let down := lead (filter (fun p => negb (Qle_bool 0 (snd p))) d) in
      ([lead d; down], fst (lead d), fst down)
  end.

Definition moved w v f := plus f (weight f v / weight w v) (minus [term v 1 1] w).

Lemma value_moved g w v f : Qeq_bool (weight w v) 0 = false ->
  value (fun i => if Pos.eqb i v then value g w else g i) (moved w v f) = value g f.
Proof.
  intros N%Qeq_bool_neq. set (h := fun i => _).
  assert (H : forall f, value h f = value g f + Q2R (weight f v) * (value g w - g v)).
  { intros e. induction e as [| [i q] e E]; simpl; [lra |]. rewrite E. unfold h.
    destruct (Pos.eqb_spec i v) as [-> |]; rewrite ?Q2R_plus; lra. }
  unfold moved. rewrite !value_plus, (H f), (H w), Q2R_div by exact N. unfold h. simpl.
  rewrite Pos.eqb_refl. unfold Q2R at 4 5. simpl. field. contradict N. apply eqR_Qeq. lra.
Qed.

Fixpoint vanishes fuel gaps hinges goal :=
  let (zeros, kept) := settled gaps [] [] hinges in
  let goal := cleared zeros goal in
  match fuel with O => false | S fuel =>
    let above w v :=
      if Qeq_bool (weight w v) 0 then false else
      let hinges := map (fun h => (moved w v (fst h), moved w v (snd h))) (rev kept) in
      vanishes fuel (v :: gaps) hinges (moved w v goal) in
    if same goal [] then true else
    let '(w, i, j) := wall gaps (earliest [goal] kept []) in above w i &&& above (times (-1) w) j
  end.

Lemma vanishes_zero n : forall g gaps hinges goal, are_gaps g gaps ->
  Forall (bends g) hinges -> vanishes n gaps hinges goal = true -> value g goal = 0.
Proof.
  induction n as [| n IH]; intros g gaps hinges goal G H; cbn [vanishes];
    generalize (settled_holds g gaps hinges G H [] [] (Forall_nil _) (Forall_nil _));
    destruct settled as [zeros kept]; intros [Z K]; [easy |].
  rewrite <- (value_cleared g zeros goal Z). destruct same eqn:S; [now rewrite (same_eq _ _ S) |].
  destruct wall as [[w i] j]. intros [A B]%andb_prop.
  assert (0 <= value g w \/ 0 <= value g (times (-1) w)) as [W | W];
    [rewrite value_plus; simpl; lra | clear B; revert A | clear A; revert B].
  all: destruct Qeq_bool eqn:N; [easy |]; rewrite <- (value_moved g _ _ _ N); apply IH.
  1, 3: intros k; simpl; destruct Pos.eqb; auto.
  all: apply Forall_map, Forall_rev; revert K; apply Forall_impl; intros h.
  all: unfold bends; cbn [fst snd]; now rewrite !value_moved.
Qed.
"""

_DERIVATIONS = r"""
Section Derivations.
Context {things : positive -> R}.
Let g i := match i with xH => 1 | _ => things i end.

(* A form and a maximum, symbol for symbol as a statement writes them. *)
Definition product i q :=
  let size := match Qden q with xH => IZR (Qnum q) | d => IZR (Qnum q) / IZR (Zpos d) end in
  match i, q with xH, _ => size | _, Qmake 1 1 => g i | _, _ => size * g i end.

Fixpoint continued total (f : form) :=
  match f with
  | [] => total
  | (i, q) :: f =>
      continued (if Qle_bool 0 q then total + product i q else total - product i (- q)) f
  end.

Definition written (f : form) :=
  match f with
  | [] => 0
  | (i, q) :: f => continued (if Qle_bool 0 q then product i q else - product i (- q)) f
  end.

Fixpoint largest m others :=
  match others with [] => written m | m' :: others => Rmax (written m) (largest m' others) end.

Fixpoint sorted (f : form) := match f with [] => [] | p :: f => plus (sorted f) 1 [p] end.

Lemma written_value f : written f = value g (sorted f).
Proof.
  assert (P : forall i q, product i q = Q2R q * g i).
  { intros [i | i |] [[| [n | n |] | n] [d | d |]]; unfold product, Q2R; simpl; lra. }
  assert (C : forall f total, continued total f = total + value g (sorted f)).
  { intros e. induction e as [| [i q] e E]; intros total; cbn [continued sorted]; [simpl; lra |].
    rewrite E, value_plus, !P, Q2R_opp. cbn [value]. destruct Qle_bool; lra. }
  rewrite <- (Rplus_0_l (value _ _)), <- C. destruct f as [| [i q] f]; [easy |].
  cbn [written continued]. f_equal. destruct Qle_bool; lra.
Qed.

Notation less f h := (minus (sorted f) (sorted h)).
Definition equation l m others := written l = largest m others.
Definition vanishing z := written z = 0.
Variant given := Given l m others (_ : equation l m others).
Variant zero := Zero z (_ : value g z = 0).

Lemma is_zero z : vanishing z -> value g (sorted z) = 0.
Proof. now rewrite <- written_value. Qed.

Definition zero_of {z} Z := Zero (sorted z) (is_zero z Z).

(* What is given says that the largest of these forms is 0. *)
Definition excesses e := let '(Given l m others _) := e in map (fun m => less m l) (m :: others).
Definition peak forms r :=
  Forall (fun f => value g f <= r) forms /\ Exists (fun f => value g f = r) forms.

Lemma peak_of_one f : peak [f] (value g f).
Proof. split; repeat constructor; lra. Qed.

Lemma given_peak e : peak (excesses e) 0.
Proof.
  destruct e as [l m others E]. unfold equation, excesses, peak in *.
  replace 0 with (largest m others - written l) by lra. clear E.
  assert (L : forall m, value g (less m l) = written m - written l).
  { intros f. rewrite value_plus, !written_value. lra. }
  revert m. induction others as [| m' others IH]; intros m; cbn [largest].
  - split; repeat constructor; rewrite L; lra.
  - destruct (IH m') as [A E]. rewrite map_cons, Forall_cons_iff, Exists_cons, L. unfold Rmax.
    destruct Rle_dec; repeat split; auto; try lra. revert A. apply Forall_impl. intros f. lra.
Qed.

(* A rule is a multiple of a zero, with -1 times the thing that it removes. *)
Definition rules := PositiveMap.t (Q * zero).
Definition no_rules : rules := PositiveMap.empty _.
Definition learnt (known : rules) (i : positive) c {z} Z : rules :=
  PositiveMap.add i (c, @zero_of z Z) known.
Definition added (zeros : list (Q * zero)) f :=
  fold_right (fun '(c, Zero z _) f => plus f c z) f zeros.

Fixpoint reduced fuel (known : rules) (f : form) :=
  let uses '(i, q) :=
    match PositiveMap.find i known with Some (c, z) => [(Qmult q c, z)] | None => [] end in
  match fuel, flat_map uses f with
  | O, _ | _, [] => f
  | S fuel, zeros => reduced fuel known (added zeros f)
  end.

Lemma value_added zeros f : value g (added zeros f) = value g f.
Proof. induction zeros as [| [c [z Z]]]; simpl; [| rewrite value_plus, Z]; lra. Qed.

Lemma value_reduced n known : forall f, value g (reduced n known f) = value g f.
Proof.
  induction n; intros f; cbn [reduced]; [| destruct flat_map]; now rewrite ?IHn, ?value_added.
Qed.

(* The first form goes to the back, perhaps as f + c a and f + c b, where max(a, b) = 0. *)
Inductive opening := Keep | Open (c : Q) (e : given).

Fixpoint opened openings (forms : list form) :=
  match openings, forms with
  | Keep :: openings, f :: forms => opened openings (forms ++ [f])
  | Open c e :: openings, f :: forms =>
      opened openings (forms ++ if Qle_bool 0 c then map (plus f c) (excesses e) else [f])
  | _, _ => forms
  end.

Lemma opened_peak r openings : forall forms, peak forms r -> peak (opened openings forms) r.
Proof.
  assert (K : forall f forms parts,
    peak (f :: forms) r -> peak parts (value g f) -> peak (forms ++ parts) r).
  { intros f forms parts [[F A]%Forall_cons_iff E%Exists_cons] [A' E']. split.
    - apply Forall_app. split; auto. revert A'. apply Forall_impl. intros h. lra.
    - apply Exists_app. destruct E as [<- |]; auto. }
  pose proof peak_of_one.
  induction openings as [| [| c e] ? IH]; intros [| f forms] P; auto; apply IH, (K f); auto.
  generalize (sign_real c). destruct Qle_bool; auto. intros C. destruct (given_peak e) as [A E].
  split; [apply Forall_map; revert A; apply Forall_impl |
          apply Exists_map; revert E; apply Exists_impl]; intros h; rewrite value_plus; nra.
Qed.

(* Each form of a is below one of b, by a constant or by a form that is not positive. *)
Definition below signs a b :=
  let is_below f h := rises [xH] (minus h f) ||| existsb (same (minus f h)) signs in
  forallb (fun f => existsb (is_below f) b) a.

Lemma one_is_a_gap : are_gaps g [xH].
Proof. intros [i | i |]; try easy. simpl. lra. Qed.

Lemma below_le signs a b r s :
  peak a r -> peak b s -> below (flat_map excesses signs) a b = true -> r <= s.
Proof.
  intros [_ [f [I <-]]%Exists_exists] [A _] B. unfold below in B. rewrite forallb_forall in B.
  apply B, existsb_exists in I as [h [I H]]. apply (proj1 (Forall_forall _ _) A) in I.
  apply orb_prop in H as [H | [d [[e [_ H]]%in_flat_map <-%same_eq]]%existsb_exists].
  - apply (value_rises g _ _ one_is_a_gap) in H. rewrite value_plus in H. lra.
  - apply (proj1 (Forall_forall _ _) (proj1 (given_peak e))) in H. rewrite value_plus in H. lra.
Qed.

Lemma by_opening known e openings own signs z :
  (let a := opened openings (map (reduced fuel known) (excesses e)) in
   let b := opened own [sorted z] in
   below (flat_map excesses signs) a b &&& below [] b a) = true -> vanishing z.
Proof.
  set (a := opened _ _). set (b := opened _ _). intros [A B]%andb_prop. assert (P : peak a 0).
  { apply opened_peak. destruct (given_peak e) as [F E].
    split; [apply Forall_map; revert F; apply Forall_impl |
            apply Exists_map; revert E; apply Exists_impl]; intros f; now rewrite value_reduced. }
  assert (peak b (written z)) by (rewrite written_value; apply opened_peak, peak_of_one).
  apply Rle_antisym; [apply (below_le [] b a) | apply (below_le signs a b)]; auto.
Qed.

Definition as_hinge e : hinge :=
  match e with
  | Given l m [] _ => (less l m, [])
  | Given l m [m'] _ => (less l m, less m' m)
  | _ => ([], [])
  end.

Lemma by_cases givens z : vanishes fuel [] (map as_hinge givens) (sorted z) = true -> vanishing z.
Proof.
  unfold vanishing. rewrite written_value. apply vanishes_zero; [easy |].
  apply Forall_map, Forall_forall.
  intros [l m [| m' [|]] E] _; unfold bends, equation in *; cbn [as_hinge fst snd largest] in *.
  all: rewrite ?value_plus, <- ?written_value, ?E; unfold Rmax; simpl; repeat destruct Rle_dec; lra.
Qed.

Lemma by_rules known zeros l r :
  same (reduced fuel known (added zeros (less l r))) [] = true -> written l = written r.
Proof.
  intros E%same_eq%(f_equal (value g)).
  rewrite value_reduced, value_added, value_plus, <- !written_value in E. simpl in E. lra.
Qed.
End Derivations.

Arguments Given {_ _ _ _}.

Lemma either_side a : 0 <= a \/ a <= 0.
Proof. lra. Qed.

Ltac run := vm_cast_no_check (eq_refl true). (* Qed runs it, so that it is run only once *)
Ltac defined := reflexivity || fail "a definition is not as the derivation says".
Strategy 2 [Rmax Rminus Rdiv IZR].
"""

LIBRARY = _FORMS + _CASES + _DERIVATIONS
